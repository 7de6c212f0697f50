//! Names the type of an expression, for a constant.
//!
//! A constant can't mention a variable. But if a value derives from something with a declared type,
//! another expression of the same type can be built from that, such as `any::<Stats>().counts`.
//! That expression is the value's *witness*.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::{Member, Type};

use super::facts::Facts;
use super::identity::has_hole;
use super::rows::is_run_time;
use super::term::Term;
use crate::op::ir::{BinaryOp, Expr, ExprKind, Literal, Method, Pat, PatKind, row_item};
use crate::op::method::Slot;

/// Keeps a long chain of definitions from building a large witness.
const MAX_STEPS: usize = 16;

#[derive(Clone)]
pub enum Witness {
    /// An expression of the type, and how many steps built it.
    Like(TokenStream, usize),
    /// An array of this length.
    Array(Term),
    /// A row, with an expression of its items' type if that is known.
    Row(Option<TokenStream>),
}

impl Witness {
    pub fn of_type(ty: &Type) -> Option<Self> {
        if let Some(item) = row_item(ty) {
            let is_known = !has_hole(item.to_token_stream());
            return Some(Self::Row(is_known.then(|| quote!(__lang::any::<#item>()))));
        }
        (!has_hole(ty.to_token_stream())).then(|| Self::Like(quote!(__lang::any::<#ty>()), 0))
    }

    fn step(self, step: impl FnOnce(TokenStream) -> TokenStream) -> Option<Self> {
        match self {
            Self::Like(value, steps) if steps < MAX_STEPS => {
                Some(Self::Like(step(value), steps + 1))
            }
            _ => None,
        }
    }

    fn field(self, member: &Member) -> Option<Self> {
        self.step(|base| quote!(#base.#member))
    }

    pub fn item(self) -> Option<Self> {
        if let Self::Row(item) = self {
            return item.map(|item| Self::Like(item, 0));
        }
        self.step(|array| quote!(__lang::get_or(&#array, 0, __lang::any())))
    }
}

impl Facts<'_> {
    pub(super) fn is_row(&self, expr: &Expr) -> bool {
        matches!(self.witness(expr), Some(Witness::Row(_)))
    }

    pub(super) fn witness(&self, expr: &Expr) -> Option<Witness> {
        use BinaryOp::*;
        let like = |value| Some(Witness::Like(value, 0));
        match &expr.kind {
            ExprKind::Literal(Literal::Int { suffix: Some(suffix), .. }) => {
                let ty = quote::format_ident!("{suffix}");
                like(quote!(__lang::any::<#ty>()))
            }
            ExprKind::Local(local) => self.witnesses[local.0].clone(),
            ExprKind::Constant(path) => like(quote!(#path)),
            ExprKind::Convert(_, _, ty) => Witness::of_type(ty),
            ExprKind::Binary(Eq | Ne | Lt | Le | Gt | Ge | And | Or, ..) => like(quote!(true)),
            ExprKind::Unary(_, x) | ExprKind::Binary(Shl | Shr, x, _) => self.witness(x),
            ExprKind::Binary(_, x, y) | ExprKind::Combine(_, x, y) | ExprKind::If(_, x, y) => {
                self.witness(x).or_else(|| self.witness(y))
            }
            ExprKind::Block(_, last) => self.witness(last),
            ExprKind::Field(base, member) => self.witness(base)?.field(member),
            ExprKind::Index(array, _) => self.witness(array)?.item(),
            ExprKind::Array(items) => Some(Witness::Array(Term::exactly(items.len() as i128))),
            ExprKind::Repeat(_, len) if is_run_time(len) => Some(Witness::Row(None)),
            ExprKind::Call(path, _) => {
                row_item(&self.block.helper(path)?.output).map(|_| Witness::Row(None))
            }
            ExprKind::Match(_, arms) => {
                arms.iter().any(|arm| self.is_row(&arm.value)).then_some(Witness::Row(None))
            }
            ExprKind::Repeat(_, len) => Some(Witness::Array(self.term(len))),
            ExprKind::Method(Method::Len, _) => like(quote!(0_usize)),
            ExprKind::Method(
                Method::CountOnes
                | Method::CountZeros
                | Method::LeadingZeros
                | Method::TrailingZeros
                | Method::Ilog2,
                _,
            ) => like(quote!(0_u32)),
            ExprKind::Method(Method::ToBits, args) => {
                self.witness(&args[0])?.step(|x| quote!(__lang::to_bits(#x)))
            }
            ExprKind::Method(method, args) => match method.signature().1 {
                Slot::Same => self.witness(&args[0]),
                Slot::Item => self.witness(&args[0])?.item(),
                _ => None,
            },
            _ => None,
        }
    }

    /// Hands the witness of a value down to the variables that a pattern takes from it.
    pub(super) fn destructure(&mut self, pat: &Pat, witness: Option<Witness>) {
        let Some(witness) = witness else { return };
        match &pat.kind {
            PatKind::Bind(local, _) => self.witnesses[local.0] = Some(witness),
            PatKind::Array(items) => {
                items.iter().for_each(|item| self.destructure(item, witness.clone().item()));
            }
            PatKind::Tuple(parts) => {
                let leading = parts.iter().take_while(|part| !matches!(part.kind, PatKind::Rest));
                for (index, part) in leading.enumerate() {
                    self.destructure(part, witness.clone().field(&index.into()));
                }
            }
            PatKind::Struct { fields, .. } => {
                for (member, part) in fields {
                    self.destructure(part, witness.clone().field(member));
                }
            }
            _ => {}
        }
    }
}
