//! Runs an op on symbolic operands. Both branches of a choice run, and their results are merged.

mod control;
mod loops;
mod names;
mod operators;
mod patterns;
mod places;

use std::collections::{BTreeMap, BTreeSet, HashMap};

use syn::{Ident, Member, Path};

use super::term::{Function, Key, Node, Symbol, Term, Terms};
use super::types::Ty;
use crate::op::ir::{self, Expr, ExprKind, LoopId, Stmt};

/// Limits on one execution of a law's two sides.
const MAX_STEPS: usize = 200_000;
const MAX_HEIGHT: usize = 400;
const MAX_NESTING: usize = 300;

/// Why an op could not be followed to its end.
pub type Obstacle = String;

/// Why an expression gave no value.
enum Stop {
    /// It returned, broke or continued on every path.
    Left,
    Stuck(Obstacle),
}

type Flow<T = Term> = Result<T, Stop>;

fn stuck<T>(reason: &str) -> Flow<T> {
    Err(Stop::Stuck(reason.to_owned()))
}

/// How a call of an op of the same block is treated.
#[derive(Clone, Copy, PartialEq)]
pub enum InnerOps {
    Inlined,
    ByTheirLaws,
}

/// A path from the op, with the call in which it has its meaning.
pub struct Name {
    pub path: Path,
    pub text: String,
    /// Zero if it means the same in the op itself, so that a check can name it.
    pub call: usize,
    /// For a built-in op that meets a named constant, what it is on numbers.
    pub on_numbers: Option<Function>,
}

/// The values of the locals on the paths that are still running.
#[derive(Clone)]
struct State {
    /// Holds on just these paths, from the start of the function.
    reached: Term,
    locals: Vec<Option<Term>>,
}

#[derive(Clone, Copy, PartialEq)]
enum Exit {
    Return,
    Break(LoopId),
    Continue(LoopId),
}

/// One running function.
struct Frame<'a> {
    generics: &'a syn::Generics,
    /// Identifies the chain of call sites, and so the types. Zero for the op itself.
    call: usize,
    /// Const parameters that are the length of an argument.
    lengths: BTreeMap<Ident, Term>,
    state: State,
    exits: Vec<(Exit, State, Term)>,
}

pub struct Machine<'a> {
    pub terms: Terms,
    pub element: Ty,
    pub names: Vec<Name>,
    /// Type names taken to mean the primitives that they usually do.
    pub primitives: BTreeSet<Ident>,
    /// Type parameters whose constants were taken to be those of our trait of this name.
    pub bounded: Vec<(&'a syn::Generics, Ident, &'static str)>,
    /// Paths taken to mean the built-in op of their name.
    pub built_in_ops: Vec<Path>,
    /// Array types that an element-wise loop fills, with the loop's end.
    pub filled: Vec<(Ty, Term)>,
    /// An op of this block was inlined.
    pub inlined_an_op: bool,
    block: &'a ir::Block,
    op: &'a ir::Function,
    inner_ops: InnerOps,
    frame: Frame<'a>,
    /// The type of the value made at an address in the IR, in each call.
    sites: HashMap<(usize, usize), Ty>,
    named_types: BTreeMap<(Symbol, names::Namespace), Ty>,
    calls: HashMap<(usize, usize), usize>,
    /// The ends of the element-wise loops that are running, outermost first.
    loop_ends: Vec<Term>,
    run_for_all: BTreeSet<(usize, usize)>,
    /// The law is an identity, so a named constant may be given a value.
    has_identity: bool,
    nesting: usize,
    steps: usize,
}

impl<'a> Machine<'a> {
    pub fn new(op: &'a ir::Function, block: &'a ir::Block, inner_ops: InnerOps) -> Self {
        let mut terms = Terms::new();
        let element = terms.types.fresh();
        let frame = Frame::new(&op.generics, 0, 0, &terms);
        Self {
            terms,
            element,
            names: Vec::new(),
            primitives: BTreeSet::new(),
            bounded: Vec::new(),
            built_in_ops: Vec::new(),
            filled: Vec::new(),
            inlined_an_op: false,
            block,
            op,
            inner_ops,
            frame,
            sites: HashMap::new(),
            named_types: BTreeMap::new(),
            calls: HashMap::new(),
            loop_ends: Vec::new(),
            run_for_all: BTreeSet::new(),
            has_identity: false,
            nesting: 0,
            steps: 0,
        }
    }

    pub fn operand(&mut self, index: usize) -> Term {
        self.terms.make(Node::Operand(index), self.element)
    }

    pub fn works_on_rows(&self) -> bool {
        ir::row_item(&self.op.output).is_some()
    }

    /// `op(earlier, later)`
    pub fn apply(&mut self, earlier: Term, later: Term) -> Result<Term, Obstacle> {
        // The op's parameters are any values, and the same in every call.
        let mut arguments = vec![earlier, later];
        for (index, param) in self.op.params.iter().enumerate().skip(arguments.len()) {
            let ty = self.site(&param.ty);
            arguments.push(self.terms.make(Node::Parameter(index), ty));
        }
        let value = self.run(self.op, &self.op.body, 0, &arguments);
        self.finish(value)
    }

    /// The value of a claimed identity.
    pub fn identity(&mut self, body: &'a ir::Body) -> Result<Term, Obstacle> {
        self.has_identity = true;
        let value = self.run(self.op, body, 0, &[]);
        self.finish(value)
    }

    fn finish(&mut self, value: Flow) -> Result<Term, Obstacle> {
        let checked = value.and_then(|value| {
            self.terms.types.unify(self.terms.ty(value), self.element);
            self.check_elementwise_arrays().map(|()| value)
        });
        checked.map_err(|stop| match stop {
            Stop::Stuck(obstacle) => obstacle,
            Stop::Left => "it gives no value".to_owned(),
        })
    }

    fn run(
        &mut self,
        function: &'a ir::Function,
        body: &'a ir::Body,
        call: usize,
        arguments: &[Term],
    ) -> Flow {
        let frame = Frame::new(&function.generics, call, body.locals.len(), &self.terms);
        let caller = std::mem::replace(&mut self.frame, frame);
        let value = self.catch(Exit::Return, |machine| {
            for (param, &argument) in function.params.iter().zip(arguments) {
                machine.annotate(machine.terms.ty(argument), &param.ty);
                machine.bind(&param.pat, argument)?;
            }
            machine.eval(&body.value)
        });
        if let Ok(value) = value {
            self.annotate(self.terms.ty(value), &function.output);
        }
        self.frame = caller;
        value
    }

    fn inline(&mut self, site: &Expr, function: &'a ir::Function, arguments: &[Term]) -> Flow {
        let next = self.calls.len() + 1;
        let call = *self.calls.entry((self.frame.call, address(site))).or_insert(next);
        self.run(function, &function.body, call, arguments)
    }

    /// The type of whatever is made at this place in the IR.
    fn site<T>(&mut self, site: &T) -> Ty {
        let types = &mut self.terms.types;
        *self.sites.entry((self.frame.call, address(site))).or_insert_with(|| types.fresh())
    }

    fn spend(&mut self, steps: usize) -> Flow<()> {
        self.steps += steps;
        if self.steps > MAX_STEPS || self.terms.height > MAX_HEIGHT || self.nesting > MAX_NESTING {
            return stuck("it is too large once its loops and calls are written out");
        }
        Ok(())
    }

    fn eval(&mut self, expr: &'a Expr) -> Flow {
        self.spend(1)?;
        self.nesting += 1;
        let value = self.eval_kind(expr);
        self.nesting -= 1;
        value
    }

    fn eval_all(&mut self, exprs: &'a [Expr]) -> Flow<Vec<Term>> {
        exprs.iter().map(|expr| self.eval(expr)).collect()
    }

    fn eval_kind(&mut self, expr: &'a Expr) -> Flow {
        match &expr.kind {
            ExprKind::Literal(literal) => Ok(self.literal(expr, literal)),
            ExprKind::Local(local) => self.local(*local),
            ExprKind::Constant(path) => Ok(self.constant(expr, path)),
            ExprKind::Unary(op, x) => self.eval(x).map(|x| self.unary(*op, x)),
            ExprKind::Binary(op, x, y) => self.eval_binary(*op, x, y),
            ExprKind::Method(method, arguments) => {
                let arguments = self.eval_all(arguments)?;
                self.method(expr, *method, arguments)
            }
            ExprKind::Convert(how, x, ty) => self.eval(x).map(|x| self.convert(expr, *how, x, ty)),
            ExprKind::Field(..) | ExprKind::Index(..) => self.read(expr),
            ExprKind::Tuple(_) | ExprKind::Array(_) | ExprKind::Repeat(..) => self.sequence(expr),
            ExprKind::Option(value) => self.option(expr, value.as_deref()),
            ExprKind::Struct { path, fields, rest: None } if fields.is_empty() => {
                let (constant, ty) = (Node::Constant(self.braced_symbol(path)), self.site(expr));
                Ok(self.terms.make(constant, ty))
            }
            ExprKind::Struct { fields, rest, .. } => self.structure(expr, fields, rest.as_deref()),
            ExprKind::Call(path, arguments) => self.call(expr, path, arguments),
            ExprKind::Combine(path, x, y) => self.combine(expr, path, x, y),
            ExprKind::Block(stmts, last) => self.statements(stmts, last),
            ExprKind::If(condition, yes, no) => {
                let condition = self.eval(condition)?;
                self.branch(condition, |machine| machine.eval(yes), |machine| machine.eval(no))
            }
            ExprKind::Match(value, arms) => {
                let value = self.eval(value)?;
                self.arms(value, arms)
            }
            ExprKind::For(each) => self.repeat(each),
            ExprKind::Assign { place, op, value } => self.assign(place, *op, value),
            ExprKind::SetOrSkip { place, index, value } => self.set_or_skip(place, index, value),
            ExprKind::Break(id) => self.leave(Exit::Break(*id), None),
            ExprKind::Continue(id) => self.leave(Exit::Continue(*id), None),
            ExprKind::Return(value) => {
                let value = self.eval(value)?;
                self.leave(Exit::Return, Some(value))
            }
        }
    }

    fn local(&self, local: ir::LocalId) -> Flow {
        self.frame.state.locals[local.0].map_or_else(|| stuck("a variable has no value"), Ok)
    }

    /// `()`. Its value is never looked at.
    fn unit(&mut self) -> Term {
        self.terms.boolean(true)
    }

    fn statements(&mut self, stmts: &'a [Stmt], last: &'a Expr) -> Flow {
        for stmt in stmts {
            match stmt {
                Stmt::Expr(expr) => drop(self.eval(expr)?),
                Stmt::Let { pat, ty, value } => {
                    let value = self.eval(value)?;
                    if let Some(ty) = ty {
                        self.annotate(self.terms.ty(value), ty);
                    }
                    self.bind(pat, value)?;
                }
            }
        }
        self.eval(last)
    }

    fn sequence(&mut self, expr: &'a Expr) -> Flow {
        let ty = self.site(expr);
        match &expr.kind {
            ExprKind::Tuple(items) if !items.is_empty() => {
                let keys = (0..).map(|index: usize| Key::Field(index.to_string()));
                let parts = keys.zip(self.eval_all(items)?).collect();
                self.terms.types.info_mut(ty).complete = true;
                Ok(self.terms.record(None, parts, ty))
            }
            ExprKind::Array(items) => {
                let parts = (0..).map(Key::Index).zip(self.eval_all(items)?).collect();
                self.learn_length(ty, items.len());
                self.terms.types.info_mut(ty).accesses.insert(super::types::Access::Computed);
                Ok(self.terms.record(None, parts, ty))
            }
            ExprKind::Repeat(item, length) => {
                let (item, length) = (self.eval(item)?, self.eval(length)?);
                let item_ty = self.terms.types.part(ty, &Key::Each);
                self.terms.types.unify(item_ty, self.terms.ty(item));
                self.terms.types.info_mut(ty).length.get_or_insert(length);
                Ok(self.terms.make(Node::Repeat(item), ty))
            }
            _ => Ok(self.unit()),
        }
    }

    /// `None` is given a content too, so that every option has the same parts. Nothing reads it.
    fn option(&mut self, site: &Expr, content: Option<&'a Expr>) -> Flow {
        let ty = self.site(site);
        let value = match content {
            Some(content) => self.eval(content)?,
            None => {
                let ty = self.terms.types.part(ty, &Key::Content);
                self.terms.make(Node::Absent, ty)
            }
        };
        let parts =
            vec![(Key::IsSome, self.terms.boolean(content.is_some())), (Key::Content, value)];
        Ok(self.terms.record(None, parts, ty))
    }

    fn structure(
        &mut self,
        site: &Expr,
        fields: &'a [(Member, Expr)],
        rest: Option<&'a Expr>,
    ) -> Flow {
        let mut parts = Vec::new();
        for (member, value) in fields {
            parts.push((field(member), self.eval(value)?));
        }
        let base = rest.map(|rest| self.eval(rest)).transpose()?;
        let ty = base.map(|base| self.terms.ty(base)).unwrap_or_else(|| self.site(site));
        self.terms.types.info_mut(ty).complete |= base.is_none();
        Ok(self.terms.record(base, parts, ty))
    }

    fn call(&mut self, site: &Expr, path: &Path, arguments: &'a [Expr]) -> Flow {
        let arguments = self.eval_all(arguments)?;
        if let Some(helper) = self.block.helper(path) {
            return self.inline(site, helper, &arguments);
        }
        let (helper, ty) = (Function::Helper(self.symbol(path)), self.site(site));
        Ok(self.terms.make(Node::Apply(helper, arguments), ty))
    }

    fn combine(&mut self, site: &Expr, path: &Path, x: &'a Expr, y: &'a Expr) -> Flow {
        let (x, y) = (self.eval(x)?, self.eval(y)?);
        self.terms.unify(x, y);
        if let Some(op) = self.block.op(path).filter(|_| self.inner_ops == InnerOps::Inlined) {
            self.inlined_an_op = true;
            return self.inline(site, &op.function, &[x, y]);
        }
        if let Some(value) = self.built_in_on_a_constant(path, x, y) {
            return Ok(value);
        }
        let op = Function::Op(self.symbol(path));
        Ok(self.terms.make(Node::Apply(op, vec![x, y]), self.terms.ty(x)))
    }
}

impl<'a> Frame<'a> {
    fn new(generics: &'a syn::Generics, call: usize, locals: usize, terms: &Terms) -> Self {
        let state = State { reached: terms.boolean(true), locals: vec![None; locals] };
        Self { generics, call, lengths: BTreeMap::new(), state, exits: Vec::new() }
    }
}

fn address<T>(site: &T) -> usize {
    std::ptr::from_ref(site).addr()
}

fn field(member: &Member) -> Key {
    Key::Field(match member {
        Member::Named(name) => name.to_string(),
        Member::Unnamed(index) => index.index.to_string(),
    })
}
