//! Expressions. Every operator and method becomes a call into the runtime's sealed traits.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use syn::{Path, Type};

use super::facts::Facts;
use super::literals::Literals;
use super::outline::Sites;
use super::rows;
use super::term::Term;
use crate::op::ir::{BinaryOp, Body, Conversion, Expr, ExprKind, Function, LocalId, Method, Param};
use crate::op::ir::{Block, PatKind, UnaryOp, row_item};

#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    Run,
    /// The copy in the summary, which is only type-checked.
    Summary,
    /// An identity, which has no summary.
    Identity,
}

/// A call or a check, as a variable of the summary.
pub struct Site {
    pub name: Ident,
    pub value: TokenStream,
    /// The method of `Summary` that takes a call.
    pub adder: Option<TokenStream>,
}

/// The state of generating one body, in the order of evaluation.
pub struct Emitter<'a> {
    pub(super) body: &'a Body,
    params: &'a [Param],
    pub(super) purpose: Purpose,
    pub(super) literals: Literals,
    pub(super) facts: Facts<'a>,
    /// The ends of the loops around this point.
    pub(super) open_loops: Vec<[Term; 2]>,
    /// The same list, for each loop of the body.
    pub loop_nests: Vec<Vec<[Term; 2]>>,
    pub sites: Vec<Site>,
    pub outlined: Sites,
    results: Vec<*const Expr>,
    /// Some check, literal or type needs the summary's copy of the body.
    pub has_checks: bool,
}

impl<'a> Emitter<'a> {
    pub fn new(
        body: &'a Body,
        params: &'a [Param],
        output: &Type,
        block: &'a Block,
        purpose: Purpose,
    ) -> Self {
        Self {
            body,
            params,
            purpose,
            literals: Literals::infer(body, params, output),
            facts: Facts::new(body, params, block),
            open_loops: Vec::new(),
            loop_nests: Vec::new(),
            sites: Vec::new(),
            outlined: Sites::new(),
            results: rows::results(body),
            has_checks: false,
        }
    }

    pub fn of(function: &'a Function, block: &'a Block, purpose: Purpose) -> Self {
        Self::new(&function.body, &function.params, &function.output, block, purpose)
    }

    pub fn value(&mut self) -> TokenStream {
        self.expr(&self.body.value)
    }

    /// Binds the parameters to `inputs`, and computes the value.
    pub fn function(&mut self, inputs: &[Ident]) -> TokenStream {
        let params = self.params.iter().zip(inputs);
        let maker =
            params.clone().find(|(param, _)| row_item(&param.ty).is_some()).map(|(_, row)| {
                let maker = rows::maker();
                quote!(let #maker = __lang::Row::maker(&#row);)
            });
        let bindings: TokenStream =
            params.map(|(param, input)| self.binding(&param.pat, None, &quote!(#input))).collect();
        let value = self.value();
        quote!(#maker #bindings #value)
    }

    pub(super) fn expr(&mut self, expr: &'a Expr) -> TokenStream {
        let span = expr.span;
        match &expr.kind {
            ExprKind::Literal(literal) => self.literal(expr, literal),
            ExprKind::Local(local)
                if self.facts.is_row(expr) && !self.results.contains(&std::ptr::from_ref(expr)) =>
            {
                let row = self.local(*local, span);
                quote_spanned!(span=> __lang::Row::share(&#row))
            }
            ExprKind::Local(local) => self.local(*local, span),
            // The fingerprint takes its value, and the outline a function that gives it.
            ExprKind::Constant(path) if self.has_site(path) => {
                let value = quote_spanned!(span=> __lang::element(const { #path }));
                let getter = self.site_of(expr, quote_spanned!(span=> || #value), None);
                let value = self.site(value, Some(quote!(constant)), span);
                quote_spanned!(span=> [#getter().value, #value.value][0])
            }
            ExprKind::Constant(path) => constant(path, span),
            ExprKind::Unary(op, x) => {
                let x = self.expr(x);
                match op {
                    UnaryOp::Neg => quote_spanned!(span=> __lang::neg(#x)),
                    UnaryOp::Not => quote_spanned!(span=> __lang::not(#x)),
                }
            }
            ExprKind::Binary(op @ (BinaryOp::And | BinaryOp::Or), x, y) => {
                // These take only `bool`s, and can't be overloaded.
                let left = self.expr(x);
                let right = self.given(x, *op == BinaryOp::And, |this| this.expr(y));
                match op {
                    BinaryOp::And => quote_spanned!(span=> (#left && #right)),
                    _ => quote_spanned!(span=> (#left || #right)),
                }
            }
            ExprKind::Binary(op, x, y) => {
                let (left, right) = (self.expr(x), self.right_operand(*op, y));
                operator(*op, &left, &right, span)
            }
            ExprKind::Method(method, args) => self.method(*method, args, span),
            ExprKind::Convert(conversion, x, ty) => {
                let from = if self.literals.is_converted(x) {
                    quote!(#ty)
                } else {
                    quote_spanned!(span=> _)
                };
                let x = self.expr(x);
                match conversion {
                    Conversion::As => quote_spanned!(span=> __lang::cast::<#ty, #from>(#x)),
                    Conversion::From => quote_spanned!(span=> __lang::convert::<#ty, #from>(#x)),
                    Conversion::FromBits => {
                        quote_spanned!(span=> __lang::from_bits::<#ty>(#x))
                    }
                }
            }
            ExprKind::Field(base, member) => {
                let base = self.container(base);
                quote_spanned!(span=> #base.#member)
            }
            ExprKind::Index(array, at) => {
                let (container, index) = (self.container(array), self.expr(at));
                let (item, proof) =
                    (self.accessor("index", array, span), self.prove_index(array, at));
                quote_spanned!(span=> (*#item(&#container, #index, #proof)))
            }
            ExprKind::Tuple(parts) => {
                let parts = self.all(parts);
                quote_spanned!(span=> (#(#parts,)*))
            }
            ExprKind::Array(items) => {
                let items = self.all(items);
                quote_spanned!(span=> [#(#items),*])
            }
            ExprKind::Option(None) => quote_spanned!(span=> __lang::Option::None),
            ExprKind::Option(Some(value)) => {
                let value = self.expr(value);
                quote_spanned!(span=> __lang::Option::Some(#value))
            }
            ExprKind::Repeat(item, len) if rows::is_run_time(len) => self.new_row(item, len, span),
            ExprKind::Repeat(item, len) => {
                let (item, len) = (self.expr(item), length(len));
                let proof = self.proof("small", &[], span);
                quote_spanned!(span=> __lang::repeat([#item; #len], #proof))
            }
            ExprKind::Struct { path, fields, rest } => {
                let members = fields.iter().map(|(member, _)| member);
                let values: Vec<_> = fields.iter().map(|(_, value)| self.expr(value)).collect();
                let rest = rest.iter().map(|rest| self.expr(rest));
                let value = quote_spanned!(span=> #path { #(#members: #values,)* #(..#rest)* });
                self.inferred(quote_spanned!(span=> __lang::element(#value).value), span)
            }
            ExprKind::Call(path, args) => {
                let (site, args) =
                    (self.site_of(expr, marker(path, span), Some(quote!(helper))), self.all(args));
                quote_spanned!(span=> __lang::call(&#site, (#(#args,)*)))
            }
            ExprKind::Combine(path, x, y) => {
                let site = quote_spanned!(span=> __lang::Site::of(const { #path }));
                let (site, x, y) =
                    (self.site_of(expr, site, Some(quote!(op))), self.expr(x), self.expr(y));
                quote_spanned!(span=> __lang::combine(&#site, #x, #y))
            }
            _ => self.control(expr),
        }
    }

    /// An expression that binds tightly wherever it stands.
    pub(super) fn operand(&mut self, expr: &'a Expr) -> TokenStream {
        let code = self.expr(expr);
        match &expr.kind {
            ExprKind::Local(_) | ExprKind::Field(..) | ExprKind::Index(..) => code,
            // By reference, a table is a static and is not copied.
            ExprKind::Constant(path) if !self.has_site(path) => {
                quote_spanned!(expr.span=> (*const { &#code }))
            }
            _ => quote_spanned!(expr.span=> (#code)),
        }
    }

    /// An operand whose field or item is used.
    pub(super) fn container(&mut self, expr: &'a Expr) -> TokenStream {
        let code = match expr.kind {
            ExprKind::Local(local) => self.local(local, expr.span),
            _ => self.operand(expr),
        };
        self.without_deref(expr, &code).unwrap_or(code)
    }

    /// In the summary, the same value, checked to have no `Deref`. A parameter needs no check.
    pub(super) fn without_deref(&mut self, expr: &Expr, code: &TokenStream) -> Option<TokenStream> {
        let is_whole = |local, param: &Param| matches!(param.pat.kind, PatKind::Bind(bound, _) if bound == local);
        match expr.kind {
            ExprKind::Local(local) if self.params.iter().any(|param| is_whole(local, param)) => {
                None
            }
            ExprKind::Constant(_) => None,
            _ if self.facts.is_row(expr) => None,
            _ => {
                self.has_checks = true;
                (self.purpose != Purpose::Run)
                    .then(|| quote_spanned!(expr.span=> __lang::plain(#code)))
            }
        }
    }

    /// The same value. The summary takes its type into the fingerprint.
    pub(super) fn inferred(&mut self, value: TokenStream, span: Span) -> TokenStream {
        self.has_checks = true;
        if self.purpose != Purpose::Summary {
            return value;
        }
        let unknown = quote_spanned!(span=> __lang::Typed::UNKNOWN);
        let site = self.site(unknown, Some(quote_spanned!(span=> inferred)), span);
        quote_spanned!(span=> __lang::Typed::of(&#site, #value))
    }

    fn all(&mut self, exprs: &'a [Expr]) -> Vec<TokenStream> {
        exprs.iter().map(|expr| self.expr(expr)).collect()
    }

    /// The variable as it was declared, so that hygiene can't resolve it another way than we did.
    pub(super) fn local(&self, local: LocalId, at: Span) -> TokenStream {
        let mut name = self.body.locals[local.0].name.clone();
        name.set_span(name.span().located_at(at));
        quote!(#name)
    }

    fn method(&mut self, method: Method, args: &'a [Expr], span: Span) -> TokenStream {
        let code = args.iter().enumerate().map(|(position, arg)| match (method, position) {
            (Method::GetOr | Method::Len, 0) => {
                let array = self.container(arg);
                quote_spanned!(arg.span=> &#array)
            }
            (Method::RemEuclid | Method::DivEuclid | Method::DivCeil, 1) => self.divisor(arg),
            _ => self.expr(arg),
        });
        let code: Vec<_> = code.collect();
        let name = Ident::new(method.name(), span);
        let function = match method {
            Method::GetOr | Method::Len => self.accessor(method.name(), &args[0], span),
            _ => quote_spanned!(span=> __lang::#name),
        };
        quote_spanned!(span=> #function(#(#code),*))
    }

    pub(super) fn right_operand(&mut self, op: BinaryOp, y: &'a Expr) -> TokenStream {
        if matches!(op, BinaryOp::Div | BinaryOp::Rem) { self.divisor(y) } else { self.expr(y) }
    }

    fn divisor(&mut self, divisor: &'a Expr) -> TokenStream {
        let (value, span) = (self.expr(divisor), divisor.span);
        if self.facts.is_nonzero(divisor) {
            return value;
        }
        match self.facts.term(divisor) {
            Term::Any => quote_spanned!(span=> __lang::any_divisor(#value)),
            _ => {
                let proof = self.prove("nonzero", divisor);
                quote_spanned!(span=> __lang::divisor(#value, #proof))
            }
        }
    }

    /// Runs the runtime's check of that name on what is known of `value`.
    pub(super) fn prove(&mut self, check: &str, value: &'a Expr) -> TokenStream {
        self.proof(check, &[self.facts.reached_term(value)], value.span)
    }

    /// A proof token, for a check that rustc evaluates at compile time.
    pub(super) fn proof(&mut self, check: &str, terms: &[Term], span: Span) -> TokenStream {
        self.has_checks = true;
        let name = Ident::new(check, span);
        let check = || quote_spanned!(span=> __lang::#name(#(&#terms),*));
        match self.purpose {
            Purpose::Run => quote_spanned!(span=> __lang::Proof::IN_SUMMARY),
            Purpose::Summary => self.site(check(), None, span),
            Purpose::Identity => {
                let check = check();
                quote_spanned!(span=> const { #check })
            }
        }
    }

    /// Generates code that runs only if `condition` came out as `outcome`.
    pub(super) fn given<T>(
        &mut self,
        condition: &'a Expr,
        outcome: bool,
        generate: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let mark = self.facts.mark();
        self.facts.assume(condition, outcome);
        let code = generate(self);
        self.facts.rewind(mark);
        code
    }

    /// Whether a constant is a site, because only the body can infer its type.
    fn has_site(&self, path: &Path) -> bool {
        self.purpose == Purpose::Summary && crate::op::owner(path).is_some()
    }

    /// A site that the outline refers to.
    fn site_of(
        &mut self,
        expr: &Expr,
        value: TokenStream,
        adder: Option<TokenStream>,
    ) -> TokenStream {
        let code = self.site(value, adder, expr.span);
        self.outlined.extend(self.sites.last().map(|site| (expr as *const _, site.name.clone())));
        code
    }

    /// In the summary, makes `value` a variable of the constant, with a type that this use infers.
    pub(super) fn site(
        &mut self,
        value: TokenStream,
        adder: Option<TokenStream>,
        span: Span,
    ) -> TokenStream {
        if self.purpose != Purpose::Summary {
            return value;
        }
        let name = format_ident!("__site{}", self.sites.len(), span = span);
        self.sites.push(Site { name: name.clone(), value, adder });
        quote!(#name)
    }
}

/// A constant's value. The `const` block rejects a variable or a mutable static, and `element`
/// rejects a cell.
pub(super) fn constant(path: &Path, span: Span) -> TokenStream {
    quote_spanned!(span=> __lang::element(const { #path }).value)
}

/// The marker struct of a helper. As a literal, it has its generic arguments inferred.
pub(super) fn marker(path: &Path, span: Span) -> TokenStream {
    quote_spanned!(span=> __lang::an_op_can_call_only_a_fn_that_is_inside_reduce_op! {
        #path { checked_helper: __lang::PhantomData }
    })
}

pub(super) fn operator(op: BinaryOp, x: &TokenStream, y: &TokenStream, span: Span) -> TokenStream {
    let name = Ident::new(operator_name(op), span);
    quote_spanned!(span=> __lang::#name(#x, #y))
}

/// The operator's function in the runtime's `op::lang`.
pub(super) fn operator_name(op: BinaryOp) -> &'static str {
    use BinaryOp::*;
    match op {
        Add => "add",
        Sub => "sub",
        Mul => "mul",
        Div => "div",
        Rem => "rem",
        BitAnd | And => "and",
        BitOr | Or => "or",
        BitXor => "xor",
        Shl => "shl",
        Shr => "shr",
        Eq => "equal",
        Ne => "unequal",
        Lt => "lt",
        Le => "le",
        Gt => "gt",
        Ge => "ge",
    }
}

/// An array's length. rustc evaluates it, so it keeps Rust's own operators.
fn length(len: &Expr) -> TokenStream {
    match &len.kind {
        ExprKind::Literal(literal) => super::literals::native(literal, len.span),
        ExprKind::Constant(path) => quote!(#path),
        ExprKind::Binary(op, x, y) => {
            let (x, y) = (length(x), length(y));
            let op = match op {
                BinaryOp::Add => quote!(+),
                BinaryOp::Sub => quote!(-),
                BinaryOp::Mul => quote!(*),
                BinaryOp::Div => quote!(/),
                BinaryOp::Shl => quote!(<<),
                _ => quote!(>>),
            };
            quote_spanned!(len.span=> (#x #op #y))
        }
        _ => quote!(0),
    }
}
