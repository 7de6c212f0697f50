//! Literals, constants and type annotations.

use proc_macro2::{TokenStream, TokenTree};
use quote::ToTokens;
use syn::{Generics, Ident, Path, Type};

use super::{Machine, Name};
use crate::op::ir::Literal;
use crate::op::prove::limit::{self, Limit};
use crate::op::prove::spelt;
use crate::op::prove::term::{Key, Node, Number, Symbol, Term};
use crate::op::prove::types::{Kind, Primitive, Ty};

/// The call number of a name that the op's own scope can't refer to, because it means something
/// else there.
const UNNAMEABLE: usize = usize::MAX;

/// A type and a constant may share a name.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Namespace {
    Types,
    Values,
}

impl Machine<'_> {
    pub(super) fn literal<T>(&mut self, site: &T, literal: &Literal) -> Term {
        let ty = self.site(site);
        let (number, suffix) = match literal {
            Literal::Bool(value) => return self.terms.boolean(*value),
            Literal::Int { negative, magnitude, suffix } => {
                let text = format!("{}{magnitude}", if *negative { "-" } else { "" });
                // Whether `-0` is negative depends on its type, so it stays as written.
                let whole = text.parse().ok().filter(|_| text != "-0");
                (whole.map_or(Number::Decimal(text), Number::Whole), suffix)
            }
            Literal::Float { negative, digits, suffix } => (float(*negative, digits), suffix),
        };
        if let Some(suffix) = suffix {
            self.terms.types.learn_primitive(ty, suffix);
        }
        self.terms.number(number, ty)
    }

    pub(super) fn constant<T>(&mut self, site: &T, path: &Path) -> Term {
        if let Some(length) = path.get_ident().and_then(|name| self.frame.lengths.get(name)) {
            return *length;
        }
        let ty = self.site(site);
        match self.limit(path, ty) {
            Some(number) => self.terms.number(number, ty),
            None => {
                let constant = Node::Constant(self.symbol(path));
                self.terms.make(constant, ty)
            }
        }
    }

    /// The meaning of `T::ZERO`, `f64::INFINITY` and the like.
    fn limit(&mut self, path: &Path, ty: Ty) -> Option<Number> {
        let generics = self.frame.generics;
        let Limit { number, owner, bound } = limit::named_by(path, generics)?;
        match bound.map(|bound| (generics, owner.clone(), bound)) {
            Some(bounded) if !self.bounded.contains(&bounded) => self.bounded.push(bounded),
            Some(_) => {}
            None => drop(self.primitive(ty, owner)),
        }
        Some(number)
    }

    pub(super) fn symbol(&mut self, path: &Path) -> Symbol {
        let tokens = path.to_token_stream();
        let call = if mentions(self.frame.generics, tokens.clone()) {
            self.frame.call
        } else if mentions(&self.op.generics, tokens) {
            // A helper means the outer item, which the op's parameter of that name hides.
            UNNAMEABLE
        } else {
            0
        };
        self.symbol_in(path, call)
    }

    /// `Path {}`, which is a struct with no fields or a variant of an enum. No check can tell which.
    pub(super) fn braced_symbol(&mut self, path: &Path) -> Symbol {
        self.symbol_in(path, UNNAMEABLE - 1 - self.frame.call)
    }

    fn symbol_in(&mut self, path: &Path, call: usize) -> Symbol {
        let text = spelt(path);
        let known = self.names.iter().position(|name| name.text == text && name.call == call);
        Symbol(known.unwrap_or_else(|| {
            self.names.push(Name { path: path.clone(), text, call, on_numbers: None });
            self.names.len() - 1
        }))
    }

    /// Learns that `term` is a number or an array. If it is a constant outside any type, it then has
    /// no generic arguments to infer, and is one value wherever it is named.
    pub(super) fn learn_plain(&mut self, term: Term) {
        if let Node::Constant(symbol) = *self.terms.node(term)
            && crate::op::owner(&self.names[symbol.0].path).is_none()
        {
            self.learn_named(self.terms.ty(term), symbol, Namespace::Values);
        }
    }

    pub(super) fn learn_named(&mut self, ty: Ty, symbol: Symbol, namespace: Namespace) {
        let known = *self.named_types.entry((symbol, namespace)).or_insert(ty);
        self.terms.types.unify(known, ty);
    }

    /// Learns from `value: annotation`.
    pub(super) fn annotate(&mut self, ty: Ty, annotation: &Type) {
        match annotation {
            Type::Group(inner) => self.annotate(ty, &inner.elem),
            Type::Paren(inner) => self.annotate(ty, &inner.elem),
            Type::Path(named) if named.qself.is_none() => {
                if let Some(name) = named.path.get_ident() {
                    self.primitive(ty, name);
                }
            }
            Type::Tuple(tuple) if !tuple.elems.is_empty() => {
                for (index, annotation) in tuple.elems.iter().enumerate() {
                    let part = self.terms.types.part(ty, &Key::Field(index.to_string()));
                    self.annotate(part, annotation);
                }
                self.terms.types.info_mut(ty).complete = true;
            }
            Type::Slice(row) => {
                let item = self.terms.types.part(ty, &Key::Each);
                self.annotate(item, &row.elem);
            }
            Type::Array(array) => {
                let item = self.terms.types.part(ty, &Key::Each);
                self.annotate(item, &array.elem);
                let length = array.len.to_token_stream();
                if let Ok(length) = length.to_string().parse() {
                    self.learn_length(ty, length);
                } else if let Some(name) = syn::parse2(length).ok().filter(|n| self.is_generic(n)) {
                    let length = self.length(ty);
                    let known = *self.frame.lengths.entry(name).or_insert(length);
                    self.terms.types.info_mut(ty).length.get_or_insert(known);
                }
            }
            _ => {}
        }
    }

    pub(super) fn learn_length(&mut self, array: Ty, length: usize) {
        let length = self.index(length);
        self.terms.types.info_mut(array).length = Some(length);
    }

    pub(super) fn length(&mut self, array: Ty) -> Term {
        let known = self.terms.types.info(array).length;
        known.unwrap_or_else(|| {
            let ty = self.index_type();
            self.terms.make(Node::Length(self.terms.types.find(array)), ty)
        })
    }

    pub(super) fn constant_length(&self, array: Ty) -> Option<usize> {
        self.terms.whole(self.terms.types.info(array).length?)?.try_into().ok()
    }

    pub(super) fn index(&mut self, index: usize) -> Term {
        let ty = self.index_type();
        self.terms.number(Number::Whole(index as i128), ty)
    }

    pub(super) fn index_type(&mut self) -> Ty {
        self.terms.types.primitive("usize")
    }

    fn primitive(&mut self, ty: Ty, name: &Ident) -> bool {
        let text = name.to_string();
        let Some(primitive) = Primitive::named(&text).filter(|_| !self.is_generic(name)) else {
            return false;
        };
        self.terms.types.learn_primitive(ty, &text);
        if primitive.kind == Kind::Bool {
            let boolean = self.unit();
            self.terms.types.unify(ty, self.terms.ty(boolean));
        }
        self.primitives.insert(name.clone());
        true
    }

    fn is_generic(&self, name: &Ident) -> bool {
        declares(self.frame.generics, name)
    }
}

fn declares(generics: &Generics, name: &Ident) -> bool {
    generics.type_params().any(|param| param.ident == *name)
        || generics.const_params().any(|param| param.ident == *name)
}

fn mentions(generics: &Generics, tokens: TokenStream) -> bool {
    tokens.into_iter().any(|token| match token {
        TokenTree::Ident(name) => declares(generics, &name),
        TokenTree::Group(group) => mentions(generics, group.stream()),
        _ => false,
    })
}

/// `2.0` is the whole number 2, if every float type holds it.
fn float(negative: bool, digits: &str) -> Number {
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    let whole = whole.parse::<i128>().ok().filter(|whole| *whole <= 1 << f32::MANTISSA_DIGITS);
    match whole.filter(|_| fraction.bytes().all(|digit| digit == b'0')) {
        Some(0) if negative => Number::NegativeZero,
        Some(whole) => Number::Whole(if negative { -whole } else { whole }),
        None => Number::Decimal(format!("{}{digits}", if negative { "-" } else { "" })),
    }
}
