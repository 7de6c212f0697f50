//! Literals, constants and type annotations.

use proc_macro2::{TokenStream, TokenTree};
use quote::ToTokens;
use syn::{GenericParam, Ident, Path, Type};

use super::{Machine, Name};
use crate::op::ir::Literal;
use crate::op::prove::term::{Key, Node, Number, Symbol, Term};
use crate::op::prove::types::{Kind, Primitive, Ty};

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
        let [owner, name] = path.segments.iter().collect::<Vec<_>>()[..] else { return None };
        let number = match name.ident.to_string().as_str() {
            "ZERO" => Number::Whole(0),
            "ONE" => Number::Whole(1),
            "MIN" => Number::Least,
            "MAX" => Number::Greatest,
            "NEG_INFINITY" => Number::NegativeInfinity,
            "INFINITY" => Number::Infinity,
            "NAN" => Number::Nan,
            _ => return None,
        };
        // Only a user's trait could give a primitive these.
        let foreign = matches!(number, Number::Whole(_)) && owner.ident != "Quad";
        let known = self.is_generic(&owner.ident) || !foreign && self.primitive(ty, &owner.ident);
        (known && path.leading_colon.is_none()).then_some(number)
    }

    pub(super) fn symbol(&mut self, path: &Path) -> Symbol {
        let tokens = path.to_token_stream();
        let text = tokens.to_string().replace(' ', "");
        let call = if self.mentions_a_generic(tokens) { self.frame.call } else { 0 };
        let known = self.names.iter().position(|name| name.text == text && name.call == call);
        Symbol(known.unwrap_or_else(|| {
            self.names.push(Name { path: path.clone(), text, call });
            self.names.len() - 1
        }))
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
        let ty = *self.sites.entry((0, 0)).or_insert_with(|| self.terms.types.fresh());
        self.terms.types.learn_primitive(ty, "usize");
        ty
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
        self.frame.generics.params.iter().any(|param| match param {
            GenericParam::Type(param) => param.ident == *name,
            GenericParam::Const(param) => param.ident == *name,
            GenericParam::Lifetime(_) => false,
        })
    }

    fn mentions_a_generic(&self, tokens: TokenStream) -> bool {
        tokens.into_iter().any(|token| match token {
            TokenTree::Ident(name) => self.is_generic(&name),
            TokenTree::Group(group) => self.mentions_a_generic(group.stream()),
            _ => false,
        })
    }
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
