//! The closed IR of the op language. Code is generated, and laws are proved, from this alone.
//!
//! The IR is untyped, because a macro sees no types. Names are resolved: every binding is a
//! [`LocalId`] of its own, so shadowing is gone, and no name has two spellings. Evaluation order is Rust's. The two operands of
//! an operator always have one type, shifts aside, and integer arithmetic wraps.

use proc_macro2::{Ident, Span};
use syn::{Attribute, Generics, Member, Path, Type, Visibility};

pub use super::method::Method;

/// All the items of one `reduce_op!` call.
#[derive(Debug, Default)]
pub struct Block {
    pub ops: Vec<Op>,
    pub helpers: Vec<Function>,
}

impl Block {
    /// The helper of this block that `path` surely names.
    pub fn helper(&self, path: &Path) -> Option<&Function> {
        self.helpers.iter().find(|helper| helper.is_named_by(path))
    }

    /// The op of this block that `path` surely names.
    pub fn op(&self, path: &Path) -> Option<&Op> {
        self.ops.iter().find(|op| op.function.is_named_by(path))
    }
}

/// `op Name<generics> { parameters } (a: T, b: T) { .. }`
#[derive(Debug)]
pub struct Op {
    /// Its first two `params` are the operands, whose type is also its `output`: the element type, or
    /// a row `[T]`. One more binds each of `parameters`.
    pub function: Function,
    /// The fields of the op's value.
    pub parameters: Vec<syn::Field>,
    /// The generics that those fields name, which the op's own type has too.
    pub own_generics: Generics,
    pub claims: Claims,
}

impl Op {
    /// The op's own type.
    pub fn ty(&self) -> proc_macro2::TokenStream {
        let (name, (_, arguments, _)) = (&self.function.name, self.own_generics.split_for_impl());
        quote::quote!(#name #arguments)
    }
}

/// The `T` of a row, `[T]`. All the rows in one run of an op have one length, which is not zero.
pub fn row_item(ty: &Type) -> Option<&Type> {
    match ty {
        Type::Slice(row) => Some(&row.elem),
        Type::Group(inner) => row_item(&inner.elem),
        _ => None,
    }
}

/// The names under which `apply` holds its two operands, unchanged, whatever the user called them.
pub fn operand_names() -> [Ident; 2] {
    ["__earlier", "__later"].map(|name| Ident::new(name, Span::mixed_site()))
}

/// What `#[laws(..)]` says.
#[derive(Debug, Default)]
pub struct Claims {
    pub associative: Option<Claim>,
    pub commutative: Option<Claim>,
    /// The body has the element type, and sees the op's generics but not its operands.
    pub identity: Option<(Claim, Body)>,
}

/// One law in `#[laws(..)]`.
#[derive(Clone, Copy, Debug)]
pub struct Claim {
    /// The law's name.
    pub span: Span,
    /// It stands inside `assume(..)`, and needs no proof.
    pub assumed: bool,
}

/// A helper, or the function of an op.
#[derive(Debug)]
pub struct Function {
    /// Docs, `cfg` and lint levels.
    pub attrs: Vec<Attribute>,
    pub vis: Visibility,
    pub name: Ident,
    /// Type and const parameters, and the `where` clause.
    pub generics: Generics,
    /// Their bindings are locals of `body`.
    pub params: Vec<Param>,
    pub output: Type,
    pub body: Body,
    /// The item's tokens without its attributes, for the fingerprint.
    pub source: String,
}

impl Function {
    /// Under a `cfg`, the name may belong to some other item.
    fn is_named_by(&self, path: &Path) -> bool {
        path.leading_colon.is_none()
            && path.segments.len() == 1
            && path.segments[0].ident == self.name
            && !self.attrs.iter().any(|attr| attr.path().is_ident("cfg"))
    }
}

/// `pat: ty`
#[derive(Debug)]
pub struct Param {
    pub pat: Pat,
    pub ty: Type,
}

/// The `T` of `Option<T>`.
pub fn option_content(ty: &Type) -> Option<&Type> {
    let Type::Path(named) = ty else { return None };
    let last = named.path.segments.last().filter(|last| last.ident == "Option")?;
    let syn::PathArguments::AngleBracketed(arguments) = &last.arguments else { return None };
    match arguments.args.first()? {
        syn::GenericArgument::Type(content) => Some(content),
        _ => None,
    }
}

/// An expression and the locals that it uses.
#[derive(Debug)]
pub struct Body {
    pub locals: Vec<Local>,
    pub value: Expr,
}

/// An index into [`Body::locals`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct LocalId(pub usize);

/// Identifies a loop within its body.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct LoopId(pub usize);

/// One binding.
#[derive(Debug)]
pub struct Local {
    pub name: Ident,
    pub mutable: bool,
}

/// An expression. `span` is the token to underline: the operator, the name or the keyword.
#[derive(Clone, Debug)]
pub struct Expr {
    pub kind: ExprKind,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum ExprKind {
    Literal(Literal),
    Local(LocalId),
    /// A constant, a const parameter, a unit struct or an enum variant: `LIMIT`, `N`, `T::ZERO`,
    /// `f64::INFINITY`, `Tag::Sum`.
    Constant(Path),
    Unary(UnaryOp, Box<Expr>),
    Binary(BinaryOp, Box<Expr>, Box<Expr>),
    /// A built-in method. The receiver is the first argument.
    Method(Method, Vec<Expr>),
    Convert(Conversion, Box<Expr>, Box<Type>),
    /// A field of a struct, a tuple or a `Complex`.
    Field(Box<Expr>, Member),
    /// `array[index]`, which compiles only if the index is in range.
    Index(Box<Expr>, Box<Expr>),
    /// `()` is the empty tuple.
    Tuple(Vec<Expr>),
    Array(Vec<Expr>),
    /// `Some(value)` or `None`.
    Option(Option<Box<Expr>>),
    /// `[value; len]`. The length is made of literals, constants and operators. For a row it is a
    /// `Method::Len` or a `Local`, and compiles only if that is the length of the rows.
    Repeat(Box<Expr>, Box<Expr>),
    /// `Path { fields, ..rest }`, which with no fields may be an enum variant. Also `Path(x, y)`, and `Complex::new(re, im)`.
    Struct {
        path: Path,
        fields: Vec<(Member, Expr)>,
        rest: Option<Box<Expr>>,
    },
    /// A call of a checked helper. The path may end in a turbofish.
    Call(Path, Vec<Expr>),
    /// `Op.combine(earlier, later)`
    Combine(Path, Box<Expr>, Box<Expr>),
    /// The statements, then the value, which is `()` if the source has none.
    Block(Vec<Stmt>, Box<Expr>),
    /// The condition and both branches. A missing `else` is `()`.
    If(Box<Expr>, Box<Expr>, Box<Expr>),
    /// Also `if let`. rustc checks that the arms are exhaustive.
    Match(Box<Expr>, Vec<Arm>),
    For(Box<Loop>),
    /// `place = value` or `place op= value`. The value is evaluated first. A place is a `Local`
    /// under any number of `Field`s and `Index`es.
    Assign {
        place: Box<Expr>,
        op: Option<BinaryOp>,
        value: Box<Expr>,
    },
    /// `place.set_or_skip(index, value)`, which does nothing if the index is out of range.
    SetOrSkip {
        place: Box<Expr>,
        index: Box<Expr>,
        value: Box<Expr>,
    },
    Break(LoopId),
    Continue(LoopId),
    Return(Box<Expr>),
}

/// A literal, with any minus sign folded in. Without a suffix a number takes the type of its
/// context, and an `Int` may then be a float or a complex number too.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Literal {
    Bool(bool),
    Int {
        negative: bool,
        magnitude: u128,
        suffix: Option<String>,
    },
    /// `digits` parses as an `f64`; it is rounded once, to the type that the literal takes.
    Float {
        negative: bool,
        digits: String,
        suffix: Option<String>,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum UnaryOp {
    Neg,
    /// On `bool` and on integers.
    Not,
}

/// Comparisons are IEEE's on floats, and go by real part, then imaginary part, on complex numbers.
/// They also take `bool`s and tuples, and `Eq` and `Ne` fieldless enums, arrays and options. Shifts
/// take their amount modulo the width. `And` and `Or` short-circuit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[rustfmt::skip]
pub enum BinaryOp {
    Add, Sub, Mul, Div, Rem,
    BitAnd, BitOr, BitXor, Shl, Shr,
    And, Or,
    Eq, Ne, Lt, Le, Gt, Ge,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Conversion {
    /// `value as Type`
    As,
    /// `Type::from(value)`: the same as `As`, where nothing is lost.
    From,
    /// `Type::from_bits(value)`
    FromBits,
}

#[derive(Clone, Debug)]
pub enum Stmt {
    Let { pat: Pat, ty: Option<Box<Type>>, value: Expr },
    Expr(Expr),
}

#[derive(Clone, Debug)]
pub struct Arm {
    pub pat: Pat,
    pub guard: Option<Expr>,
    pub value: Expr,
}

/// `for pat in source.step_by(step).rev() { body }`, where both adapters are optional.
#[derive(Clone, Debug)]
pub struct Loop {
    pub id: LoopId,
    pub pat: Pat,
    pub source: Source,
    pub step: Option<Expr>,
    pub reversed: bool,
    pub body: Expr,
}

/// What a loop runs over.
#[derive(Clone, Debug)]
pub enum Source {
    /// The ends need not be constants, but constants bound them: `0..N`, `i + 1..N`, `0..n.min(8)`.
    Range { start: Expr, end: Expr, inclusive: bool },
    /// The items of an array, by value.
    Array(Expr),
}

#[derive(Clone, Debug)]
pub struct Pat {
    pub kind: PatKind,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum PatKind {
    Wild,
    /// `..`, directly inside a `Tuple` or an `Array`.
    Rest,
    /// `name` or `name @ pat`. All alternatives of an `Or` bind the same locals.
    Bind(LocalId, Option<Box<Pat>>),
    Literal(Literal),
    /// A constant or an enum variant.
    Constant(Path),
    /// Each end is a `Literal` or a `Constant`.
    Range {
        start: Option<Box<Pat>>,
        end: Option<Box<Pat>>,
        inclusive: bool,
    },
    Or(Vec<Pat>),
    Tuple(Vec<Pat>),
    Array(Vec<Pat>),
    /// `Some(pat)` or `None`.
    Option(Option<Box<Pat>>),
    /// `Path { fields }`, or with `rest`, `Path { fields, .. }`. Also `Path(x, y)`.
    Struct {
        path: Path,
        fields: Vec<(Member, Pat)>,
        rest: bool,
    },
}

impl Expr {
    /// The expressions directly inside this one.
    pub fn children(&self) -> Vec<&Self> {
        use ExprKind::*;
        match &self.kind {
            Literal(_) | Local(_) | Constant(_) | Break(_) | Continue(_) => vec![],
            Unary(_, x) | Convert(_, x, _) | Field(x, _) | Return(x) => vec![x],
            Binary(_, x, y) | Index(x, y) | Repeat(x, y) | Combine(_, x, y) => vec![x, y],
            Method(_, items) | Tuple(items) | Array(items) | Call(_, items) => {
                items.iter().collect()
            }
            Option(value) => value.as_deref().into_iter().collect(),
            Struct { fields, rest, .. } => {
                fields.iter().map(|(_, value)| value).chain(rest.as_deref()).collect()
            }
            Block(stmts, last) => stmts
                .iter()
                .map(|(Stmt::Let { value, .. } | Stmt::Expr(value))| value)
                .chain([&**last])
                .collect(),
            If(x, y, z) | SetOrSkip { place: x, index: y, value: z } => vec![x, y, z],
            Match(value, arms) => std::iter::once(&**value)
                .chain(arms.iter().flat_map(|arm| arm.guard.iter().chain([&arm.value])))
                .collect(),
            For(each) => {
                let source = match &each.source {
                    Source::Range { start, end, .. } => vec![start, end],
                    Source::Array(array) => vec![array],
                };
                source.into_iter().chain(&each.step).chain([&each.body]).collect()
            }
            Assign { place, value, .. } => vec![value, place],
        }
    }

    /// Calls `visit` on this expression and on all those inside it.
    pub fn walk<'a>(&'a self, visit: &mut impl FnMut(&'a Self)) {
        visit(self);
        self.children().into_iter().for_each(|child| child.walk(visit));
    }

    /// The local that this place is a part of, if it is a place.
    pub fn place_root(&self) -> Option<LocalId> {
        match &self.kind {
            ExprKind::Local(local) => Some(*local),
            ExprKind::Field(base, _) | ExprKind::Index(base, _) => base.place_root(),
            _ => None,
        }
    }
}
