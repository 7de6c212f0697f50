//! Values as a shared graph of terms over an op's operands.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fmt;

use super::polynomial::Polynomial;
use super::types::{Access, Kind, Ty, Types};
use crate::op::ir::{BinaryOp, Conversion, Method, UnaryOp};

/// An index into [`Terms`]. A term's children are always older than it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Term(pub usize);

/// A path whose definition the prover can't see: an index into the execution's symbols.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Symbol(pub usize);

/// Names a part of a value.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Key {
    Field(String),
    Index(usize),
    /// The item at the counter of an element-wise loop, which stands for all items.
    Each,
    /// Any field or item that the op never names.
    Rest,
    /// The two parts of an `Option`.
    IsSome,
    Content,
}

impl fmt::Display for Key {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Field(name) => write!(formatter, ".{name}"),
            Self::Index(index) => write!(formatter, "[{index}]"),
            Self::Each => formatter.write_str("[i]"),
            Self::Rest => formatter.write_str(".<other>"),
            Self::IsSome => formatter.write_str(".is_some()"),
            Self::Content => formatter.write_str(".unwrap()"),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Number {
    Whole(i128),
    NegativeZero,
    /// Any other literal, as written.
    Decimal(String),
    NegativeInfinity,
    Infinity,
    Nan,
    /// `T::MIN`
    Least,
    /// `T::MAX`
    Greatest,
}

impl Number {
    /// Whole numbers that every number type holds.
    pub const UNIVERSAL: std::ops::RangeInclusive<i128> = 0..=127;

    pub fn to_f64(&self) -> Option<f64> {
        match self {
            Self::Whole(whole) => Some(*whole as f64),
            Self::NegativeZero => Some(-0.0),
            Self::Decimal(text) => text.parse().ok(),
            Self::NegativeInfinity => Some(f64::NEG_INFINITY),
            Self::Infinity => Some(f64::INFINITY),
            Self::Nan => Some(f64::NAN),
            Self::Least | Self::Greatest => None,
        }
    }
}

/// Of the comparisons, `Ne`, `Gt`, `Ge` and their total forms do not occur.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Function {
    Unary(UnaryOp),
    Binary(BinaryOp),
    Method(Method),
    Convert(Conversion),
    /// A helper from elsewhere.
    Helper(Symbol),
    /// An op known only by its laws.
    Op(Symbol),
    /// `array[index]`
    Item,
    /// The array, with the item at an index replaced.
    Store,
    /// The normal form of a [`Node::Filled`] of this depth. Its argument binds that counter.
    ForAll(usize),
    /// A polynomial over all the integers, modulo a value: the remainder that is not negative.
    Residue,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Node {
    Operand(usize),
    Parameter(usize),
    Bool(bool),
    Number(Number),
    Constant(Symbol),
    /// The content of `None`.
    Absent,
    /// The counter of the element-wise loop at this depth.
    Counter(usize),
    /// The length of arrays of this type.
    Length(Ty),
    Part(Term, Key),
    /// A struct, tuple or array. Parts not listed are the base's.
    Record(Option<Term>, BTreeMap<Key, Term>),
    Repeat(Term),
    /// A value before the element-wise loop at this depth, and after one iteration of it. The iteration's
    /// result is right only at the counter, so this node is all that can be said of the whole.
    Filled(usize, Term, Term),
    If(Term, Term, Term),
    Apply(Function, Vec<Term>),
    /// Only in normal forms.
    Polynomial(Polynomial),
}

impl Node {
    pub fn children(&self) -> Vec<Term> {
        match self {
            Self::Part(term, _) | Self::Repeat(term) => vec![*term],
            Self::Record(base, parts) => base.iter().chain(parts.values()).copied().collect(),
            Self::Filled(_, before, after) => vec![*before, *after],
            Self::If(condition, yes, no) => vec![*condition, *yes, *no],
            Self::Apply(_, arguments) => arguments.clone(),
            _ => Vec::new(),
        }
    }
}

/// Equal nodes of one type are one term.
pub struct Terms {
    pub types: Types,
    entries: Vec<(Node, Ty, usize)>,
    known: HashMap<(Node, Ty), Term>,
    parts: HashMap<(Term, Key), Term>,
    retyped: BTreeMap<Term, (Term, Ty)>,
    boolean: Ty,
    /// The height of the tallest term, which bounds the prover's recursion.
    pub height: usize,
}

impl Terms {
    pub fn new() -> Self {
        let mut types = Types::default();
        let boolean = types.fresh();
        types.learn_primitive(boolean, "bool");
        let (known, parts, retyped) = Default::default();
        let entries = [false, true].map(|value| (Node::Bool(value), boolean, 0)).into();
        Self { types, entries, known, parts, retyped, boolean, height: 0 }
    }

    pub fn node(&self, term: Term) -> &Node {
        &self.entries[term.0].0
    }

    pub fn ty(&self, term: Term) -> Ty {
        self.types.find(self.entries[term.0].1)
    }

    pub fn make(&mut self, node: Node, ty: Ty) -> Term {
        let entries = &mut self.entries;
        *self.known.entry((node, self.types.find(ty))).or_insert_with_key(|(node, ty)| {
            let height = node.children().iter().map(|child| entries[child.0].2 + 1).max();
            self.height = self.height.max(height.unwrap_or(0));
            entries.push((node.clone(), *ty, height.unwrap_or(0)));
            Term(entries.len() - 1)
        })
    }

    /// The same node, under the type that it was since found to have.
    pub fn retyped(&mut self, term: Term) -> Term {
        let ty = self.ty(term);
        if ty == self.entries[term.0].1 {
            return term;
        }
        if let Some(&(known, _)) = self.retyped.get(&term).filter(|(_, known)| *known == ty) {
            return known;
        }
        let retyped = self.make(self.node(term).clone(), ty);
        self.retyped.insert(term, (retyped, ty));
        retyped
    }

    pub fn unify(&mut self, first: Term, second: Term) {
        self.types.unify(self.ty(first), self.ty(second));
    }

    pub fn learn(&mut self, term: Term, kind: Kind) {
        self.types.learn(self.ty(term), kind);
    }

    pub fn boolean(&self, value: bool) -> Term {
        Term(value.into())
    }

    pub fn number(&mut self, number: Number, ty: Ty) -> Term {
        self.make(Node::Number(number), ty)
    }

    pub fn whole(&self, term: Term) -> Option<i128> {
        match self.node(term) {
            Node::Number(Number::Whole(whole)) => Some(*whole),
            _ => None,
        }
    }

    /// A function whose result is a `bool`.
    pub fn test(&mut self, function: Function, arguments: Vec<Term>) -> Term {
        self.make(Node::Apply(function, arguments), self.boolean)
    }

    pub fn choose(&mut self, condition: Term, yes: Term, no: Term) -> Term {
        self.types.unify(self.ty(condition), self.boolean);
        self.unify(yes, no);
        match self.node(condition) {
            Node::Bool(false) => no,
            Node::Bool(true) => yes,
            _ if yes == no => yes,
            _ => self.make(Node::If(condition, yes, no), self.ty(yes)),
        }
    }

    pub fn not(&mut self, condition: Term) -> Term {
        let (no, yes) = (self.boolean(false), self.boolean(true));
        self.choose(condition, no, yes)
    }

    pub fn and(&mut self, first: Term, second: Term) -> Term {
        let no = self.boolean(false);
        self.choose(first, second, no)
    }

    pub fn or(&mut self, first: Term, second: Term) -> Term {
        let yes = self.boolean(true);
        self.choose(first, yes, second)
    }

    /// A field or an item, seen through records and choices.
    pub fn part(&mut self, whole: Term, key: &Key) -> Term {
        if let Some(&part) = self.parts.get(&(whole, key.clone())) {
            return part;
        }
        let ty = self.types.part(self.ty(whole), key);
        let part = match *self.node(whole) {
            Node::Record(_, ref parts) if parts.contains_key(key) => parts[key],
            Node::Record(Some(base), _) => self.part(base, key),
            Node::Repeat(item) => item,
            Node::Filled(depth, before, after) => {
                let (before, after) = (self.part(before, key), self.part(after, key));
                if before == after || *key == Key::Each && self.is_indexed_by(whole, depth) {
                    after
                } else {
                    self.make(Node::Filled(depth, before, after), ty)
                }
            }
            Node::If(condition, yes, no) => {
                let (yes, no) = (self.part(yes, key), self.part(no, key));
                self.choose(condition, yes, no)
            }
            _ => self.make(Node::Part(whole, key.clone()), ty),
        };
        self.parts.insert((whole, key.clone()), part);
        part
    }

    /// Whether the counter of the element-wise loop at `depth` picks the items of this array.
    pub fn is_indexed_by(&self, array: Term, depth: usize) -> bool {
        self.types.info(self.ty(array)).accesses.contains(&Access::Counter(depth))
    }

    /// The named constant that `term` is a part of, and the way to that part.
    pub fn part_of_constant(&self, term: Term) -> Option<(Symbol, Vec<Key>)> {
        match self.node(term) {
            Node::Constant(symbol) => Some((*symbol, Vec::new())),
            Node::Part(whole, key @ (Key::Field(_) | Key::Index(_) | Key::Each)) => {
                let (symbol, mut keys) = self.part_of_constant(*whole)?;
                keys.push(key.clone());
                Some((symbol, keys))
            }
            _ => None,
        }
    }

    /// The value of type `ty` with these parts, and the base's others.
    pub fn record(&mut self, base: Option<Term>, new: Vec<(Key, Term)>, ty: Ty) -> Term {
        let (base, mut parts) = match base.map(|base| self.node(base)) {
            Some(Node::Record(base, parts)) => (*base, parts.clone()),
            _ => (base, BTreeMap::new()),
        };
        for (key, part) in new {
            let part_ty = self.types.part(ty, &key);
            self.types.unify(part_ty, self.ty(part));
            parts.insert(key, part);
        }
        self.make(Node::Record(base, parts), ty)
    }

    /// All terms that the roots depend on, children first.
    pub fn reachable(&self, roots: &[Term]) -> BTreeSet<Term> {
        let (mut seen, mut pending) = (BTreeSet::new(), roots.to_vec());
        while let Some(term) = pending.pop() {
            if seen.insert(term) {
                pending.extend(self.node(term).children());
            }
        }
        seen
    }
}
