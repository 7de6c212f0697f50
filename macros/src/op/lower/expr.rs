//! Values: literals, names, operators and aggregates.

use syn::spanned::Spanned;
use syn::{BinOp, Lit, Result, UnOp};

use super::shorthand::is_option;
use super::{Lowering, bare, no_attributes, refusal, refuse, types};
use crate::op::ir::{BinaryOp, Conversion, Expr, ExprKind, Literal, UnaryOp};
use crate::op::{FLOATS, INTEGERS, is_capitalised, last_span};

impl Lowering {
    pub(super) fn try_expr(&mut self, expr: &syn::Expr) -> Result<Expr> {
        use syn::Expr as E;
        let expr = bare(expr);
        no_attributes(attributes(expr))?;
        let (kind, span) = match expr {
            E::Lit(expr) => (ExprKind::Literal(literal(&expr.lit)?), expr.lit.span()),
            E::Path(expr) => return self.name(expr),
            E::Unary(expr) => return self.unary(expr),
            E::Binary(expr) => return self.binary(expr),
            E::Cast(expr) => {
                types::check(&expr.ty)?;
                let value = self.boxed(&expr.expr);
                (ExprKind::Convert(Conversion::As, value, expr.ty.clone()), expr.as_token.span)
            }
            E::Field(expr) => {
                (ExprKind::Field(self.boxed(&expr.base), expr.member.clone()), expr.member.span())
            }
            E::Index(expr) => {
                let kind = ExprKind::Index(self.boxed(&expr.expr), self.boxed(&expr.index));
                (kind, expr.bracket_token.span.join())
            }
            E::Tuple(expr) => {
                (ExprKind::Tuple(self.all(&expr.elems)), expr.paren_token.span.join())
            }
            E::Array(expr) => {
                (ExprKind::Array(self.all(&expr.elems)), expr.bracket_token.span.join())
            }
            E::Repeat(expr) => {
                let is_width = match bare(&expr.len) {
                    E::MethodCall(call) => call.method == "len",
                    E::Path(it) => it.path.get_ident().is_some_and(|it| self.lookup(it).is_some()),
                    _ => false,
                };
                let item = self.boxed(&expr.expr);
                let len = if is_width { self.boxed(&expr.len) } else { self.length(&expr.len)? };
                let kind = ExprKind::Repeat(item, len);
                (kind, expr.bracket_token.span.join())
            }
            E::Struct(expr) => return self.struct_literal(expr),
            E::Call(expr) => return self.call(expr),
            E::MethodCall(expr) => return self.method_call(expr),
            E::Assign(expr) => return self.assign(expr),
            _ => return self.control(expr),
        };
        Ok(Expr { kind, span })
    }

    fn name(&self, expr: &syn::ExprPath) -> Result<Expr> {
        let path = types::path(expr.qself.as_ref(), &expr.path)?;
        let span = last_span(&path);
        let kind = match path.get_ident().map(|name| (name, self.lookup(name))) {
            Some((_, Some(local))) => ExprKind::Local(local),
            Some((name, None)) if !is_capitalised(name) && !self.constants.contains(name) => {
                return Err(refusal::outside_variable(name));
            }
            _ if is_option(&path, "None") => ExprKind::Option(None),
            _ => ExprKind::Constant(path),
        };
        Ok(Expr { kind, span })
    }

    fn unary(&mut self, expr: &syn::ExprUnary) -> Result<Expr> {
        let op = match expr.op {
            UnOp::Neg(_) => UnaryOp::Neg,
            UnOp::Not(_) => UnaryOp::Not,
            _ => return refuse(expr.op, refusal::REFERENCE),
        };
        let mut operand = self.expr(&expr.expr);
        if let ExprKind::Literal(Literal::Int { negative, .. } | Literal::Float { negative, .. }) =
            &mut operand.kind
            && op == UnaryOp::Neg
            && !*negative
        {
            *negative = true;
            return Ok(operand);
        }
        Ok(Expr { kind: ExprKind::Unary(op, Box::new(operand)), span: expr.op.span() })
    }

    fn binary(&mut self, expr: &syn::ExprBinary) -> Result<Expr> {
        macro_rules! lower {
            ($($plain:ident $(| $assigning:ident)?,)*) => {
                match expr.op {
                    $(
                        BinOp::$plain(_) => ExprKind::Binary(
                            BinaryOp::$plain,
                            self.boxed(&expr.left),
                            self.boxed(&expr.right),
                        ),
                        $(BinOp::$assigning(_) => {
                            self.assignment(&expr.left, Some(BinaryOp::$plain), &expr.right)?
                        })?
                    )*
                    _ => return refuse(expr.op, "this operator is not part of the op language"),
                }
            };
        }
        let kind = lower! {
            Add | AddAssign, Sub | SubAssign, Mul | MulAssign, Div | DivAssign, Rem | RemAssign,
            BitAnd | BitAndAssign, BitOr | BitOrAssign, BitXor | BitXorAssign,
            Shl | ShlAssign, Shr | ShrAssign,
            And, Or, Eq, Ne, Lt, Le, Gt, Ge,
        };
        Ok(Expr { kind, span: expr.op.span() })
    }

    fn length(&mut self, len: &syn::Expr) -> Result<Box<Expr>> {
        let lowered = self.boxed(len);
        let mut constant = true;
        lowered.walk(&mut |part| {
            use BinaryOp::{Add, Div, Mul, Shl, Shr, Sub};
            use ExprKind::*;
            constant &= matches!(
                part.kind,
                Literal(_) | Constant(_) | Binary(Add | Sub | Mul | Div | Shl | Shr, ..)
            );
        });
        if constant {
            Ok(lowered)
        } else {
            refuse(len, "an array's length is a literal, a constant, or arithmetic on them")
        }
    }

    fn struct_literal(&mut self, expr: &syn::ExprStruct) -> Result<Expr> {
        let path = types::path(expr.qself.as_ref(), &expr.path)?;
        let mut fields = Vec::new();
        for field in &expr.fields {
            no_attributes(&field.attrs)?;
            fields.push((field.member.clone(), self.expr(&field.expr)));
        }
        if let (Some(dots), None) = (expr.dot2_token, &expr.rest) {
            return refuse(dots, "name the value that gives the other fields, as in `..a`");
        }
        let rest = expr.rest.as_ref().map(|rest| self.boxed(rest));
        Ok(Expr { span: last_span(&path), kind: ExprKind::Struct { path, fields, rest } })
    }
}

pub fn literal(lit: &Lit) -> Result<Literal> {
    let digits = match lit {
        Lit::Bool(lit) => return Ok(Literal::Bool(lit.value)),
        Lit::Byte(lit) => {
            let magnitude = lit.value().into();
            return Ok(Literal::Int { negative: false, magnitude, suffix: Some("u8".into()) });
        }
        Lit::Int(lit) => lit.base10_digits(),
        Lit::Float(lit) => lit.base10_digits(),
        _ => return refuse(lit, "an op has no text: its literals are numbers, `true` and `false`"),
    };
    let (negative, digits) = (digits.starts_with('-'), digits.trim_start_matches('-'));
    let suffix = Some(lit.suffix().to_owned()).filter(|suffix| !suffix.is_empty());
    let allows = |types: &[&str]| suffix.as_deref().is_none_or(|suffix| types.contains(&suffix));
    if matches!(lit, Lit::Int(_)) && allows(INTEGERS) {
        match digits.parse() {
            Ok(magnitude) => Ok(Literal::Int { negative, magnitude, suffix }),
            Err(_) => refuse(lit, "this integer needs more than 128 bits: for a float, add `.0`"),
        }
    } else if allows(FLOATS) && digits.parse::<f64>().is_ok() {
        Ok(Literal::Float { negative, digits: digits.to_owned(), suffix })
    } else {
        refuse(lit, "this suffix is not a number type: remove it, and the type is inferred")
    }
}

fn attributes(expr: &syn::Expr) -> &[syn::Attribute] {
    macro_rules! of {
        ($($kind:ident)*) => {
            match expr {
                $(syn::Expr::$kind(expr) => &expr.attrs,)*
                _ => &[],
            }
        };
    }
    of! {
        Array Assign Binary Block Break Call Cast Continue Field ForLoop Group If Index Lit Match
        MethodCall Paren Path Repeat Return Struct Tuple Unary
    }
}
