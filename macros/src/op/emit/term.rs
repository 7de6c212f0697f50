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

impl ToTokens for Term {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        let Self::Known(node) = self else { return tokens.extend(quote!(__lang::Term::Any)) };
        tokens.extend(match &node.code {
            Code::Literal(value) => quote!(__lang::Term::Exactly(#value)),
            Code::Leaf(code) => code.clone(),
            Code::Cast(source, x) => quote!(__lang::Term::Cast(#source, &#x)),
            Code::Pair(rule, x, y) => {
                let rule = Ident::new(rule, Span::call_site());
                quote!(__lang::Term::Pair(__lang::Rule::#rule, &#x, &#y))
            }
        });
    }
}
