//! The macro's side of the runtime's `Term`: what is known of an integer, as a constant expression.

use std::rc::Rc;

use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, quote};

/// A larger term is dropped, so that no chain of definitions makes the expansion explode.
const MAX_NODES: usize = 96;

#[derive(Clone)]
pub enum Term {
    Any,
    Known(Rc<Node>),
}

pub struct Node {
    code: Code,
    nodes: usize,
    /// It is plain arithmetic on constants, so its range is right even if it is a float.
    closed: bool,
}

enum Code {
    Literal(i128),
    /// The length of the rows.
    Width,
    Leaf(TokenStream),
    /// The range of the source type, and the source.
    Cast(TokenStream, Term),
    Pair(&'static str, Term, Term),
}

impl Term {
    pub fn exactly(value: i128) -> Self {
        Self::node(Node { code: Code::Literal(value), nodes: 1, closed: true })
    }

    pub fn leaf(code: TokenStream) -> Self {
        Self::Known(Rc::new(Node { code: Code::Leaf(code), nodes: 1, closed: true }))
    }

    pub fn width() -> Self {
        Self::node(Node { code: Code::Width, nodes: 1, closed: false })
    }

    /// This value, converted from a type whose range is the constant `source`.
    pub fn cast(self, source: Option<TokenStream>) -> Self {
        let source = match (source, &self) {
            (Some(source), _) => source,
            (None, Self::Any) => return Self::Any,
            (None, _) => quote!(__lang::Option::None),
        };
        let (nodes, closed) = (self.nodes() + 1, self.is_closed());
        Self::node(Node { code: Code::Cast(source, self), nodes, closed })
    }

    /// Joins two terms by the runtime's `Rule` of that name.
    pub fn join(self, rule: &'static str, other: Self) -> Self {
        if let (Self::Any, Self::Any) = (&self, &other) {
            return Self::Any;
        }
        let (nodes, closed) = (
            self.nodes() + other.nodes() + 1,
            self.is_closed()
                && other.is_closed()
                && matches!(rule, "Add" | "Sub" | "Mul" | "Shl" | "Shr"),
        );
        Self::node(Node { code: Code::Pair(rule, self, other), nodes, closed })
    }

    /// Joins a term that only narrows this one, if there is room for it.
    pub fn narrow(self, rule: &'static str, other: Self) -> Self {
        if self.nodes() + other.nodes() < MAX_NODES { self.join(rule, other) } else { self }
    }

    pub fn literal(&self) -> Option<i128> {
        match self {
            Self::Known(node) if let Code::Literal(value) = node.code => Some(value),
            _ => None,
        }
    }

    pub fn is_closed(&self) -> bool {
        matches!(self, Self::Known(node) if node.closed)
    }

    fn nodes(&self) -> usize {
        if let Self::Known(node) = self { node.nodes } else { 1 }
    }

    fn node(node: Node) -> Self {
        if node.nodes > MAX_NODES { Self::Any } else { Self::Known(Rc::new(node)) }
    }
}

/// The row width is not a constant, so rustc can't compare an index with it. These methods do that
/// in the macro, for a `usize`. They never look through a cast or a shift amount, which may have
/// other types.
impl Term {
    fn code(&self) -> Option<&Code> {
        if let Self::Known(node) = self { Some(&node.code) } else { None }
    }

    pub fn mentions_width(&self) -> bool {
        match self.code() {
            Some(Code::Width) => true,
            Some(Code::Cast(_, x)) => x.mentions_width(),
            Some(Code::Pair(_, x, y)) => x.mentions_width() || y.mentions_width(),
            _ => false,
        }
    }

    /// The `k` for which this is exactly `width - k`, when the width is at least `least`.
    pub fn gap(&self, least: i128) -> Option<i128> {
        match self.code()? {
            Code::Width => Some(0),
            Code::Pair(rule, x, _) if NARROWING.contains(rule) => x.gap(least),
            Code::Pair("Sub" | "Excess", x, y) => {
                Some(x.gap(least)? + y.small()?).filter(|&gap| gap <= least)
            }
            _ => None,
        }
    }

    /// A `k` for which this is at most `width - k`, when the width is at least `least`.
    pub fn slack(&self, least: i128) -> Option<i128> {
        let (rule, x, y) = match self.code()? {
            Code::Width => return Some(0),
            Code::Literal(_) => return Some(least - self.small()?),
            Code::Pair(rule, x, y) => (*rule, x, y),
            _ => return None,
        };
        let (left, right) = (x.slack(least), y.slack(least));
        match rule {
            "Below" | "Rem" | "RemEuclid" => left.max(right.map(|slack| slack + 1)),
            "AtMost" | "Min" | "BitAnd" => left.max(right),
            "Max" | "Either" => left.min(right),
            "Above" | "AtLeast" | "Except" | "Provided" => left,
            "Add" => Some(left? - y.small()?),
            "Div" | "Shr" => {
                let shrinks =
                    y.small().is_some_and(|y| y >= if rule == "Div" { 2 } else { 1 } && y < 32);
                left.map(|slack| if slack == 0 && shrinks { 1 } else { slack })
            }
            "Sub" | "Excess" => {
                let fits = rule == "Excess"
                    || y.small().is_some_and(|y| y <= x.floor(least))
                    || x.gap(least).zip(right).is_some_and(|(gap, slack)| gap <= slack);
                Some(left? + y.floor(least)).filter(|_| fits)
            }
            _ => None,
        }
    }

    /// A number that this is not below, when the width is at least `least`.
    pub fn floor(&self, least: i128) -> i128 {
        match self.code() {
            Some(Code::Width) => least,
            Some(Code::Literal(_)) => self.small().unwrap_or(0),
            Some(Code::Pair(rule, x, y)) => match *rule {
                "Above" => x.floor(least).max(y.floor(least) + 1),
                "AtLeast" | "Max" => x.floor(least).max(y.floor(least)),
                "Except" => x.floor(least) + i128::from(y.small() == Some(x.floor(least))),
                "Below" | "AtMost" | "Provided" => x.floor(least),
                "Add" if self.slack(least).is_some() => x.floor(least) + y.floor(least),
                "Sub" | "Excess" => {
                    x.gap(least).zip(y.slack(least)).map_or(0, |(gap, slack)| (slack - gap).max(0))
                }
                _ => 0,
            },
            _ => 0,
        }
    }

    /// A literal too small for a sum of a few with the width to wrap.
    fn small(&self) -> Option<i128> {
        self.literal().filter(|value| (0..1 << 20).contains(value))
    }
}

/// The rules whose value is that of their first term.
const NARROWING: &[&str] = &["Below", "AtMost", "Above", "AtLeast", "Except", "Provided"];

impl ToTokens for Term {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        let Self::Known(node) = self else { return tokens.extend(quote!(__lang::Term::Any)) };
        tokens.extend(match &node.code {
            Code::Literal(value) => quote!(__lang::Term::Exactly(#value)),
            Code::Width => quote!(__lang::Term::WIDTH),
            Code::Leaf(code) => code.clone(),
            Code::Cast(source, x) => quote!(__lang::Term::Cast(#source, &#x)),
            Code::Pair(rule, x, y) => {
                let rule = Ident::new(rule, Span::call_site());
                quote!(__lang::Term::Pair(__lang::Rule::#rule, &#x, &#y))
            }
        });
    }
}

#[cfg(test)]
mod tests {
    use super::Term;

    /// A random term, and a value that it may have, unless a premise or a divisor fails.
    fn random(rng: &mut fastrand::Rng, width: u64, depth: u32) -> (Term, Option<u64>) {
        const RULES: [&str; 16] = [
            "Add", "Sub", "Sub", "Excess", "Mul", "Div", "Rem", "BitAnd", "Shr", "Min", "Max",
            "Either", "Below", "AtMost", "Above", "Except",
        ];
        let number = rng.u64(..4);
        match rng.u8(..if depth == 0 { 3 } else { 9 }) {
            0 => return (Term::width(), Some(width)),
            1 => return (Term::exactly(number.into()), Some(number)),
            2 => return (Term::Any, Some(rng.u64(..width + 3))),
            _ => {}
        }
        let rule = RULES[rng.usize(..RULES.len())];
        let [(left, x), (right, y)] = [(); 2].map(|()| random(rng, width, depth - 1));
        let value = x.zip(y).and_then(|(x, y)| match rule {
            "Add" => Some(x.wrapping_add(y)),
            "Sub" => Some(x.wrapping_sub(y)),
            "Excess" => x.checked_sub(y),
            "Mul" => Some(x.wrapping_mul(y)),
            "Div" => x.checked_div(y),
            "Rem" => x.checked_rem(y),
            "BitAnd" => Some(x & y),
            "Shr" => Some(x.wrapping_shr(y as u32)),
            "Min" => Some(x.min(y)),
            "Max" => Some(x.max(y)),
            "Either" => Some(if number < 2 { x } else { y }),
            "Below" => (x < y).then_some(x),
            "AtMost" => (x <= y).then_some(x),
            "Above" => (x > y).then_some(x),
            _ => (x != y).then_some(x),
        });
        (left.join(rule, right), value)
    }

    #[test]
    fn the_bounds_against_the_width_hold() {
        let (mut rng, mut proved) = (fastrand::Rng::with_seed(5), 0);
        for _ in 0..100_000 {
            let width = rng.u64(1..6);
            let least = rng.u64(1..=width).into();
            let (term, Some(value)) = random(&mut rng, width, 3) else { continue };
            let (value, gap) = (i128::from(value), i128::from(width) - i128::from(value));
            let text = || quote::quote!(#term).to_string();
            assert!(term.slack(least).is_none_or(|slack| slack <= gap), "{}", text());
            assert!(term.gap(least).is_none_or(|found| found == gap), "{}", text());
            assert!(term.floor(least) <= value, "{}", text());
            proved += usize::from(term.slack(least) > Some(0));
        }
        assert!(proved > 5000, "{proved}");
    }
}
