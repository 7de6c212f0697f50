//! Calls: of helpers, ops, constructors and built-in methods.

use proc_macro2::Ident;
use syn::{Error, Member, Path, Result, Type, TypePath};

use super::shorthand::{is_option, swapped_places};
use super::{Lowering, bare, refusal, refuse, types};
use crate::op::ir::{BinaryOp, Conversion, Expr, ExprKind, Literal, Method, UnaryOp};
use crate::op::{is_capitalised, owner};

impl Lowering {
    pub(super) fn call(&mut self, call: &syn::ExprCall) -> Result<Expr> {
        let callee = match bare(&call.func) {
            syn::Expr::Path(callee) => callee,
            closure @ syn::Expr::Closure(_) => return Err(refusal::expression(closure)),
            other => return refuse(other, "an op can call only a helper, by its name"),
        };
        let path = types::path(callee.qself.as_ref(), &callee.path)?;
        let Some(name) = path.segments.last().map(|last| last.ident.clone()) else {
            return refuse(callee, "expected a name");
        };
        let kind = if path.get_ident().is_some_and(|name| self.lookup(name).is_some()) {
            return refuse(&name, "this is a variable, and an op can call only a helper");
        } else if is_option(&path, "Some") {
            let [value] = exactly(self.all(&call.args), &name)?;
            ExprKind::Option(Some(Box::new(value)))
        } else if let Some(places) = swapped_places(&path, call) {
            self.swap_places(places, name.span())?
        } else if is_capitalised(&name) {
            let members = (0..).map(|index| syn::Index { index, span: name.span() }.into());
            let fields = members.zip(self.all(&call.args)).collect();
            ExprKind::Struct { path, fields, rest: None }
        } else if owner(&path).is_some() {
            self.associated_call(&path, &name, call)?
        } else if ["std", "core", "alloc", "libm"].iter().any(|k| path.segments[0].ident == k) {
            return refuse(&path, UNCHECKED);
        } else {
            ExprKind::Call(path, self.all(&call.args))
        };
        Ok(Expr { kind, span: name.span() })
    }

    /// `Type::name(args)`
    fn associated_call(
        &mut self,
        path: &Path,
        name: &Ident,
        call: &syn::ExprCall,
    ) -> Result<ExprKind> {
        let mut ty = path.clone();
        ty.segments.pop();
        ty.segments.pop_punct();
        let conversion = match name.to_string().as_str() {
            text @ ("new" | "from")
                if owner(path).is_some_and(|ty| ty.to_string().starts_with("Complex")) =>
            {
                let members = ["re", "im"].map(|part| Member::Named(Ident::new(part, name.span())));
                let parts: [Expr; 2] = if text == "new" {
                    exactly(self.all(&call.args), name)?
                } else {
                    let [re] = exactly(self.all(&call.args), name)?;
                    let zero = Literal::Int { negative: false, magnitude: 0, suffix: None };
                    [re, Expr { kind: ExprKind::Literal(zero), span: name.span() }]
                };
                let fields = members.into_iter().zip(parts).collect();
                return Ok(ExprKind::Struct { path: ty, fields, rest: None });
            }
            "from" => Conversion::From,
            "from_bits" => Conversion::FromBits,
            text if !call.args.is_empty() && Method::ALL.iter().any(|m| m.name() == text) => {
                let mut args = self.all(&call.args);
                // The path names the receiver's type, so the conversion changes nothing.
                let receiver = args.remove(0);
                let span = receiver.span;
                return built_in(
                    name,
                    Expr { kind: convert(Conversion::From, receiver, ty), span },
                    args,
                );
            }
            _ => return refuse(path, UNCHECKED),
        };
        let [mut value] = exactly(self.all(&call.args), name)?;
        // As in ordinary Rust, `Quad::from(0.1)` widens an `f64`.
        if let ExprKind::Literal(Literal::Float { suffix: suffix @ None, .. }) = &mut value.kind
            && owner(path).is_some_and(|ty| ty == "Quad" || ty == "f128")
        {
            *suffix = Some("f64".into());
        }
        Ok(convert(conversion, value, ty))
    }

    pub(super) fn method_call(&mut self, call: &syn::ExprMethodCall) -> Result<Expr> {
        let name = &call.method;
        let text = name.to_string();
        let kind = match (text.as_str(), bare(&call.receiver)) {
            ("combine", op) => {
                let ExprKind::Constant(path) = self.expr(op).kind else {
                    return refuse(op, "name the op itself, as in `Sum.combine(a, b)`");
                };
                let [earlier, later] = exactly(self.all(&call.args), name)?;
                ExprKind::Combine(path, Box::new(earlier), Box::new(later))
            }
            ("set_or_skip", place) => {
                let place = self.place(place)?;
                let [index, value] = exactly(self.all(&call.args), name)?.map(Box::new);
                ExprKind::SetOrSkip { place, index, value }
            }
            ("swap", array) => {
                let (array, indices) = (self.place(array)?, exactly(self.all(&call.args), name)?);
                self.swap_items(*array, indices, name.span())
            }
            (
                "is_lt" | "is_le" | "is_gt" | "is_ge" | "is_eq" | "is_ne",
                syn::Expr::MethodCall(compare),
            ) if compare.method == "total_cmp" && call.args.is_empty() => {
                let others = compare.args.iter().map(|other| match bare(other) {
                    syn::Expr::Reference(other) => &*other.expr,
                    other => other,
                });
                let total = Ident::new(&text.replace("is", "total"), name.span());
                built_in(&total, self.expr(&compare.receiver), self.all(others))?
            }
            (_, receiver) => {
                // In a chain of calls, only the first error is reported.
                let mistakes = self.errors.len();
                let receiver = self.expr(receiver);
                if self.errors.len() > mistakes {
                    return Ok(receiver);
                }
                let args = self.all(&call.args);
                self.method(name, receiver, args).inspect_err(|_| self.errors.truncate(mistakes))?
            }
        };
        match &call.turbofish {
            Some(turbofish) => refuse(turbofish, "this method takes no type arguments"),
            None => Ok(Expr { kind, span: name.span() }),
        }
    }
}

const UNCHECKED: &str = "this function is not checked, so it could have side effects or panic: \
                         an op calls only built-in methods, and helpers written in `reduce_op!`";

fn convert(conversion: Conversion, value: Expr, to: Path) -> ExprKind {
    let to = Type::Path(TypePath { qself: None, path: to });
    ExprKind::Convert(conversion, Box::new(value), Box::new(to))
}

pub(super) fn built_in(name: &Ident, receiver: Expr, mut args: Vec<Expr>) -> Result<ExprKind> {
    let text = name.to_string();
    let operator = match text.as_str() {
        "wrapping_add" => Some(BinaryOp::Add),
        "wrapping_sub" => Some(BinaryOp::Sub),
        "wrapping_mul" => Some(BinaryOp::Mul),
        "wrapping_div" => Some(BinaryOp::Div),
        "wrapping_rem" => Some(BinaryOp::Rem),
        "wrapping_shl" => Some(BinaryOp::Shl),
        "wrapping_shr" => Some(BinaryOp::Shr),
        _ => None,
    };
    if let Some(op) = operator {
        let [right] = exactly(args, name)?;
        return Ok(ExprKind::Binary(op, Box::new(receiver), Box::new(right)));
    }
    let text = match text.as_str() {
        "wrapping_neg" => {
            let [] = exactly(args, name)?;
            return Ok(ExprKind::Unary(UnaryOp::Neg, Box::new(receiver)));
        }
        "wrapping_abs" => "abs",
        "wrapping_pow" => "pow",
        "minimum" => "min",
        "maximum" => "max",
        text => text,
    };
    let Some(&method) = Method::ALL.iter().find(|method| method.name() == text) else {
        return Err(refusal::method(name));
    };
    let wanted = method.signature().0.len();
    if args.len() != wanted {
        return Err(wrong_count(name, wanted));
    }
    args.insert(0, receiver);
    Ok(ExprKind::Method(method, args))
}

pub(super) fn exactly<const N: usize>(args: Vec<Expr>, name: &Ident) -> Result<[Expr; N]> {
    args.try_into().map_err(|_| wrong_count(name, N))
}

fn wrong_count(name: &Ident, wanted: usize) -> Error {
    let plural = if wanted == 1 { "" } else { "s" };
    Error::new(name.span(), format!("`{name}` takes {wanted} argument{plural}"))
}
