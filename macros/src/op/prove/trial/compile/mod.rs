//! Turns an op into closures that run it, and infers its types on the way.
//!
//! Each call of a helper gets a copy of its own, so that every expression has one type.

mod control;
mod names;
mod patterns;

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::rc::Rc;

use syn::Member;

use super::typing::{
    BOOL, Classes, FLOAT, Field, INTEGER, Info, NUMBER, SCALAR, Typing, UNSIGNED, Var,
};
use super::value::{Flow, Jump, Run, Value};
use crate::op::ir::{self, BinaryOp, Conversion, Expr, ExprKind, Method, UnaryOp};
use crate::op::method::Slot;
use crate::op::prove::law::Law;
use crate::op::prove::term::{Key, Number};

/// An op that is larger or deeper than this, with its calls written out, gets no trials.
const MAX_EXPRESSIONS: usize = 50_000;
const MAX_DEPTH: usize = 200;

type Code<'a> = Box<dyn Fn(&mut Run<'_>) -> Flow + 'a>;
pub type Function<'a> = Box<dyn Fn(&mut Run<'_>, &[Value]) -> Flow + 'a>;

/// An op and its identity, ready to run.
pub struct Program<'a> {
    pub op: Function<'a>,
    pub identity: Option<Function<'a>>,
    pub element: Var,
    /// The op's parameters, which `op` takes after its operands.
    pub parameters: Vec<(String, Var)>,
    pub symbols: Symbols,
}

/// All that an op names.
#[derive(Default)]
pub struct Symbols {
    pub typing: Typing,
    pub locals: usize,
    pub constants: Vec<Constant>,
    /// The path of each variant of an enum.
    pub variants: Vec<String>,
    pub literals: Vec<(Number, Var)>,
}

/// One use of a constant.
pub struct Constant {
    pub name: String,
    pub ty: Var,
    /// The length that it names, if it is the length of some array.
    pub length: Var,
}

/// One copy of a function.
struct Frame<'a> {
    generics: &'a syn::Generics,
    /// Where its locals start. It also tells this copy from the others.
    base: usize,
    local_types: Vec<Var>,
    parameters: BTreeMap<String, Var>,
    output: Var,
}

struct Compiler<'a> {
    block: &'a ir::Block,
    op: &'a ir::Function,
    symbols: Symbols,
    frame: Frame<'a>,
    /// The types and the lengths that have names outside the op.
    named: BTreeMap<(names::Namespace, String), Var>,
    /// The bases of the op's own body and of its identity.
    own: BTreeSet<usize>,
    expressions: usize,
    depth: usize,
}

impl<'a> Program<'a> {
    pub fn new(law: Law<'a>, op: &'a ir::Op, block: &'a ir::Block) -> Option<Self> {
        let (function, mut symbols) = (&op.function, Symbols::default());
        let element = symbols.typing.fresh();
        let frame = Frame {
            generics: &function.generics,
            base: 0,
            local_types: Vec::new(),
            parameters: BTreeMap::new(),
            output: element,
        };
        let (named, own) = Default::default();
        let mut compiler =
            Compiler { block, op: function, symbols, frame, named, own, expressions: 0, depth: 0 };
        let generics = compiler.own_generics();
        let names = op.parameters.iter().flat_map(|field| &field.ident);
        let parameters: Vec<_> =
            names.map(|name| (name.to_string(), compiler.typing().fresh())).collect();
        let arguments: Vec<_> =
            [element; 2].into_iter().chain(parameters.iter().map(|(_, var)| *var)).collect();
        let mut compile = |body, operands: &[Var]| {
            let (code, output) = compiler.function(function, body, generics.clone(), operands)?;
            compiler.typing().unify(output, element);
            Some(code)
        };
        let op = compile(&function.body, &arguments)?;
        let identity = if let Law::Identity(body) = law { Some(compile(body, &[])?) } else { None };
        let Symbols { typing, constants, .. } = &mut compiler.symbols;
        for constant in constants
            .iter()
            .filter(|constant| typing.info(constant.length).least.is_some())
            .collect::<Vec<_>>()
        {
            let index = typing.primitive("usize");
            typing.unify(constant.ty, index);
        }
        typing.finish();
        Some(Self { op, identity, element, parameters, symbols: compiler.symbols })
    }

    /// The type of a part of the element.
    pub fn part(&self, path: &[Key]) -> Option<Var> {
        let typing = &self.symbols.typing;
        let step = |whole, key: &Key| match key {
            Key::Field(name) => typing.info(whole).fields.get(&typing.known_field(name)?).copied(),
            _ => Some(typing.info(whole).array?.0),
        };
        path.iter().try_fold(self.element, step).map(|part| typing.root(part))
    }

    /// The types inside `whole`, itself too, each with a way to it.
    pub fn paths(&self, whole: Var) -> BTreeMap<Var, Vec<Key>> {
        let (typing, mut paths) = (&self.symbols.typing, BTreeMap::new());
        let mut pending = VecDeque::from([(typing.root(whole), Vec::new())]);
        while let Some((var, path)) = pending.pop_front() {
            let Entry::Vacant(entry) = paths.entry(var) else { continue };
            let info = typing.info(var);
            let fields = info
                .fields
                .iter()
                .map(|(&field, &part)| (Key::Field(typing.field_name(field)), part));
            for (key, part) in fields.chain(info.array.map(|(item, _)| (Key::Each, item))) {
                pending.push_back((typing.root(part), [&path[..], &[key]].concat()));
            }
            entry.insert(path);
        }
        paths
    }
}

impl<'a> Compiler<'a> {
    fn typing(&mut self) -> &mut Typing {
        &mut self.symbols.typing
    }

    /// A copy of a function for these arguments, and the type of its result.
    fn function(
        &mut self,
        function: &'a ir::Function,
        body: &'a ir::Body,
        parameters: BTreeMap<String, Var>,
        arguments: &[Var],
    ) -> Option<(Function<'a>, Var)> {
        let local_types = body.locals.iter().map(|_| self.typing().fresh()).collect();
        let (base, output) = (self.symbols.locals, self.typing().fresh());
        self.symbols.locals += body.locals.len() + 1;
        if self.depth == 0 {
            self.own.insert(base);
        }
        let frame = Frame { generics: &function.generics, base, local_types, parameters, output };
        let caller = std::mem::replace(&mut self.frame, frame);
        self.annotate(output, &function.output);
        let mut patterns = Vec::new();
        for (param, &argument) in function.params.iter().zip(arguments) {
            self.annotate(argument, &param.ty);
            patterns.push(self.pattern(&param.pat, argument)?);
        }
        let value = self.expect(&body.value, output)?;
        self.frame = caller;
        let code = move |run: &mut Run<'_>, arguments: &[Value]| {
            for (pattern, argument) in patterns.iter().zip(arguments) {
                pattern(run, argument, &mut |_| Ok(true))?;
            }
            value(run)
                .or_else(|jump| if let Jump::Return(value) = jump { Ok(value) } else { Err(jump) })
        };
        Some((Box::new(code), output))
    }

    fn expect(&mut self, expr: &'a Expr, wanted: Var) -> Option<Code<'a>> {
        let (code, found) = self.expr(expr)?;
        self.typing().unify(wanted, found);
        Some(code)
    }

    fn expect_primitive(&mut self, expr: &'a Expr, name: &str) -> Option<Code<'a>> {
        let wanted = self.typing().primitive(name);
        self.expect(expr, wanted)
    }

    fn all(
        &mut self,
        exprs: impl IntoIterator<Item = &'a Expr>,
    ) -> Option<(Vec<Code<'a>>, Vec<Var>)> {
        exprs.into_iter().map(|expr| self.expr(expr)).collect()
    }

    fn expr(&mut self, expr: &'a Expr) -> Option<(Code<'a>, Var)> {
        self.expressions += 1;
        if self.expressions > MAX_EXPRESSIONS || self.depth > MAX_DEPTH {
            return None;
        }
        self.depth += 1;
        let ty = self.typing().fresh();
        let code = self.value(expr, ty)?;
        self.depth -= 1;
        Some((code, ty))
    }

    /// The code of an expression whose type is `ty`.
    fn value(&mut self, expr: &'a Expr, ty: Var) -> Option<Code<'a>> {
        Some(match &expr.kind {
            ExprKind::Literal(literal) => self.literal(literal, ty),
            ExprKind::Constant(path) => self.constant(path, ty),
            ExprKind::Local(local) => {
                let slot = self.local(*local, ty);
                Box::new(move |run| Ok(run.locals[slot].clone()))
            }
            &ExprKind::Unary(op, ref x) => {
                self.typing()
                    .restrict(ty, if op == UnaryOp::Not { INTEGER | BOOL } else { NUMBER });
                strict(vec![self.expect(x, ty)?], move |run, x| run.unary(op, &x[0]))
            }
            ExprKind::Binary(BinaryOp::And | BinaryOp::Or, ..) => return self.control(expr, ty),
            &ExprKind::Binary(op, ref x, ref y) => {
                let (operands, types) = self.all([&**x, y])?;
                let result = self.operator(op, types[0], types[1]);
                self.typing().unify(ty, result);
                strict(operands, move |run, x| run.binary(op, &x[0], &x[1]))
            }
            ExprKind::Method(method, arguments) => self.method(*method, arguments, ty)?,
            ExprKind::Convert(how, x, to) => self.convert(*how, x, to, ty)?,
            ExprKind::Field(base, member) => {
                let ((base, record), field) = (self.expr(base)?, self.field(member));
                let part = self.typing().field(record, field);
                self.typing().unify(ty, part);
                Box::new(move |run| Ok(base(run)?.field(field)))
            }
            ExprKind::Index(array, index) => {
                let (array, array_type) = self.expr(array)?;
                let index = self.index(array_type, index, ty)?;
                Box::new(move |run| match (array(run)?, index(run)?) {
                    (Value::Array(items), Value::Integer(at, _)) => {
                        items.get(at as usize).cloned().ok_or(Jump::Abandon)
                    }
                    _ => Ok(Value::Unknown),
                })
            }
            ExprKind::Tuple(items) if items.is_empty() => Box::new(|_| Ok(Value::Unknown)),
            ExprKind::Tuple(items) => self.record((0..).zip(items).collect(), None, ty)?,
            ExprKind::Struct { path, fields, rest: None } if fields.is_empty() => {
                self.constant(path, ty)
            }
            ExprKind::Struct { fields, rest, .. } => {
                self.typing().info_mut(ty).declared_elsewhere = true;
                let fields =
                    fields.iter().map(|(member, value)| (self.field(member), value)).collect();
                self.record(fields, rest.as_deref(), ty)?
            }
            ExprKind::Array(items) => {
                let (item, length) = self.typing().array(ty);
                self.typing().info_mut(length).count = Some(items.len());
                let items =
                    items.iter().map(|each| self.expect(each, item)).collect::<Option<_>>()?;
                strict(items, |_, items| Some(Value::Array(items.to_vec().into())))
            }
            ExprKind::Repeat(value, count) => self.repeat(value, count, ty)?,
            ExprKind::Option(value) => {
                let content = self.typing().content(ty);
                let value =
                    value.iter().map(|value| self.expect(value, content)).collect::<Option<_>>()?;
                strict(value, |_, value| Some(Value::Option(value.first().cloned().map(Rc::new))))
            }
            ExprKind::Call(path, arguments) => self.call(path, arguments, ty)?,
            ExprKind::Combine(path, x, y) => self.combine(path, [x, y], ty)?,
            _ => return self.control(expr, ty),
        })
    }

    /// The slot of a local, whose type is `ty`.
    fn local(&mut self, local: ir::LocalId, ty: Var) -> usize {
        self.symbols.typing.unify(ty, self.frame.local_types[local.0]);
        self.frame.base + local.0
    }

    fn field(&mut self, member: &Member) -> Field {
        match member {
            Member::Named(name) => self.typing().field_named(&name.to_string()),
            Member::Unnamed(index) => index.index as usize,
        }
    }

    /// The code of an index into an array whose items have the type `item`.
    fn index(&mut self, array: Var, index: &'a Expr, item: Var) -> Option<Code<'a>> {
        let (known, length) = self.typing().array(array);
        self.typing().unify(item, known);
        if let ExprKind::Literal(ir::Literal::Int { magnitude, .. }) = index.kind {
            let least = Some(usize::try_from(magnitude).ok()?.checked_add(1)?);
            self.typing().learn(length, Info { least, ..Info::default() });
        }
        self.expect_primitive(index, "usize")
    }

    /// The type of an operator's result.
    fn operator(&mut self, op: BinaryOp, x: Var, y: Var) -> Var {
        use BinaryOp::*;
        let classes = match op {
            Shl | Shr => INTEGER,
            BitAnd | BitOr | BitXor => INTEGER | BOOL,
            Eq | Ne | Lt | Le | Gt | Ge => SCALAR,
            _ => NUMBER,
        };
        [x, y].into_iter().for_each(|operand| self.typing().restrict(operand, classes));
        if !matches!(op, Shl | Shr) {
            self.typing().unify(x, y);
        }
        if classes == SCALAR { self.typing().primitive("bool") } else { x }
    }

    fn method(&mut self, method: Method, arguments: &'a [Expr], ty: Var) -> Option<Code<'a>> {
        use Method::*;
        let ((arguments, types), (slots, result)) = (self.all(arguments)?, method.signature());
        let (typing, receiver) = (self.typing(), types[0]);
        let fixed = match method {
            Len | GetOr => typing.primitive("usize"),
            Powi | Ldexp | Frexp => typing.primitive("i32"),
            Pow | RotateLeft | RotateRight | UnboundedShl | UnboundedShr => typing.primitive("u32"),
            CountOnes | CountZeros | LeadingZeros | TrailingZeros | Ilog2 => {
                typing.primitive("u32")
            }
            AbsDiff | UnsignedAbs | ToBits => {
                let unsigned = typing.fresh();
                typing.learn(
                    unsigned,
                    Info {
                        unsigned_of: Some(receiver),
                        classes: Some(UNSIGNED),
                        ..Info::default()
                    },
                )
            }
            Scale | NormSqr => typing.declared_elsewhere(),
            _ => typing.primitive("bool"),
        };
        for (&slot, &ty) in slots.iter().zip(&types[1..]).chain([(&result, &ty)]) {
            let wanted = match slot {
                Slot::Same => receiver,
                Slot::Fixed => fixed,
                Slot::Item => typing.array(receiver).0,
                Slot::Paired => {
                    let (pair, fields) = (typing.fresh(), [(0, receiver), (1, fixed)].into());
                    typing.learn(pair, Info { fields, complete: true, ..Info::default() })
                }
            };
            typing.unify(ty, wanted);
        }
        match receivers(method) {
            Some(classes) => typing.restrict(receiver, classes),
            None => drop(typing.array(receiver)),
        }
        let output = if result == Slot::Paired { fixed } else { ty };
        Some(strict(arguments, move |run, arguments| run.method(method, arguments, output)))
    }

    fn convert(
        &mut self,
        how: Conversion,
        x: &'a Expr,
        to: &syn::Type,
        ty: Var,
    ) -> Option<Code<'a>> {
        self.annotate_number(ty, to);
        let (code, from) = self.expr(x)?;
        self.typing().restrict(from, SCALAR);
        if how == Conversion::FromBits {
            self.typing().learn(
                from,
                Info { unsigned_of: Some(ty), classes: Some(UNSIGNED), ..Info::default() },
            );
            self.typing().restrict(ty, FLOAT);
            return Some(strict(vec![code], move |run, x| run.float_of_bits(&x[0], ty)));
        }
        // A literal that is converted takes the new type at once, if that type can have it.
        let is_integer = self.typing().info(ty).primitive.is_some()
            && self.typing().info(ty).classes != Some(FLOAT);
        if let ExprKind::Literal(literal) = &x.kind
            && let ir::Literal::Int { negative, suffix: None, .. }
            | ir::Literal::Float { negative, suffix: None, .. } = literal
            && !(is_integer && (*negative || matches!(literal, ir::Literal::Float { .. })))
        {
            self.typing().unify(ty, from);
        }
        Some(strict(vec![code], move |run, x| run.convert(&x[0], ty)))
    }

    fn record(
        &mut self,
        fields: Vec<(Field, &'a Expr)>,
        base: Option<&'a Expr>,
        ty: Var,
    ) -> Option<Code<'a>> {
        let mut values = Vec::new();
        for &(field, value) in &fields {
            let part = self.typing().field(ty, field);
            values.push(self.expect(value, part)?);
        }
        self.typing().info_mut(ty).complete |= base.is_none();
        if let Some(base) = base {
            values.push(self.expect(base, ty)?);
        }
        Some(strict(values, move |_, values| {
            let mut all: BTreeMap<_, _> = match values.get(fields.len()) {
                Some(Value::Record(base)) => base.iter().cloned().collect(),
                Some(_) => return None,
                None => BTreeMap::new(),
            };
            all.extend(fields.iter().map(|(field, _)| *field).zip(values.iter().cloned()));
            Some(Value::record(all))
        }))
    }

    fn repeat(&mut self, value: &'a Expr, count: &'a Expr, ty: Var) -> Option<Code<'a>> {
        let (item, length) = self.typing().array(ty);
        match &count.kind {
            ExprKind::Constant(path) => self.name_length(length, path),
            ExprKind::Literal(ir::Literal::Int { magnitude, .. }) => {
                self.typing().info_mut(length).count = usize::try_from(*magnitude).ok();
            }
            _ => {}
        }
        let operands = vec![self.expect(value, item)?, self.expect_primitive(count, "usize")?];
        Some(strict(operands, move |run, operands| {
            let Value::Integer(count @ 0..=4096, _) = operands[1] else { return None };
            run.steps += count as usize;
            run.measured_an_array = true;
            Some(Value::Array(vec![operands[0].clone(); count as usize].into()))
        }))
    }
}

/// Code that evaluates its operands in order, and then applies a function that may not know its result.
fn strict<'a>(
    operands: Vec<Code<'a>>,
    apply: impl Fn(&mut Run<'_>, &[Value]) -> Option<Value> + 'a,
) -> Code<'a> {
    Box::new(move |run| {
        run.steps += 1;
        let result = match &operands[..] {
            [x, y] => {
                let values = [x(run)?, y(run)?];
                apply(run, &values)
            }
            _ => {
                let values = evaluate(&operands, run)?;
                apply(run, &values)
            }
        };
        Ok(result.unwrap_or(Value::Unknown))
    })
}

fn evaluate(operands: &[Code<'_>], run: &mut Run<'_>) -> Flow<Vec<Value>> {
    operands.iter().map(|operand| operand(run)).collect()
}

/// The types that have a method, or `None` for arrays.
#[rustfmt::skip]
fn receivers(method: Method) -> Option<Classes> {
    use Method::*;
    Some(match method {
        Len | GetOr => return None,
        WinsMax | WinsMin | Ties => SCALAR,
        Min | Max | Clamp | DivOr | RemOr | RemEuclid | DivEuclid | Abs | Signum | TotalLt | TotalLe
        | TotalGt | TotalGe | TotalEq | TotalNe => NUMBER,
        SaturatingAdd | SaturatingSub | SaturatingMul | OverflowingAdd | OverflowingSub
        | OverflowingMul | DivCeil | Isqrt | Ilog2 | SwapBytes | ReverseBits | AbsDiff | UnsignedAbs
        | CountOnes | CountZeros | LeadingZeros | TrailingZeros | Pow | RotateLeft | RotateRight
        | UnboundedShl | UnboundedShr => INTEGER,
        Conj | NormSqr | Scale => 0,
        _ => FLOAT,
    })
}
