//! Generated ops: a small syntax tree of their own, and its source text.
//!
//! The element is `E { k: K, v: V, w: [V; 2] }`. A body changes `r`, which starts as an operand.

use std::fmt::{self, Display, Formatter};

#[derive(Clone, Copy, PartialEq)]
pub enum Type {
    I8,
    U8,
    F64,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Slot {
    K,
    V,
    W(usize),
    /// `w[i]`, in a loop.
    Counted,
}

/// `a`, `b` or `r`.
pub type Holder = char;

#[derive(Clone)]
pub enum Expr {
    Read(Holder, Slot),
    Literal(i8),
    /// `MIN` or `MAX`, or an infinity.
    Limit(Type, bool),
    Negated(Box<Expr>),
    Abs(Box<Expr>),
    /// An operator, a method, or the helper `pick`.
    Binary(&'static str, Box<Expr>, Box<Expr>),
    If(Box<Test>, Box<Expr>, Box<Expr>),
}

#[derive(Clone)]
pub enum Test {
    /// An operator or a method.
    Compare(&'static str, Expr, Expr),
    IsNan(Expr),
    Not(Box<Test>),
    And(Box<Test>, Box<Test>),
    Or(Box<Test>, Box<Test>),
}

#[derive(Clone)]
pub enum Stmt {
    Set(Slot, Expr),
    Take(Holder),
    Return(Holder),
    If(Test, Vec<Stmt>, Vec<Stmt>),
    /// The first arm is for `0..=1` with a guard, and the second for the rest.
    Match(Expr, Test, Vec<Stmt>, Vec<Stmt>),
    /// Over `w`, up to the text of its end: a literal or a named constant.
    For(&'static str, Vec<Stmt>),
    Break,
    Continue,
}

pub struct Program {
    /// `K` and `V`.
    pub types: [Type; 2],
    pub start: Holder,
    pub body: Vec<Stmt>,
    /// Candidates for the identity's `k`, and for its other parts.
    pub identity: [Expr; 2],
}

impl Program {
    /// The contents of a `reduce_op!` call.
    pub fn source(&self, laws: &str) -> String {
        format!(
            "#[laws({laws})] pub op Generated(a: E, b: E) {{ let mut r = {}; {} r }}
             fn pick<T: Scalar>(x: T, y: T) -> T {{ if x == 0 {{ return y; }} x }}",
            self.start,
            Block(&self.body)
        )
    }

    pub fn identity_claim(&self) -> String {
        let [k, v] = &self.identity;
        format!("identity = E {{ k: {k}, v: {v}, w: [{v}; 2] }}")
    }
}

impl Display for Type {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        out.write_str(["i8", "u8", "f64"][*self as usize])
    }
}

impl Display for Slot {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::K => write!(out, "k"),
            Self::V => write!(out, "v"),
            Self::W(index) => write!(out, "w[{index}]"),
            Self::Counted => write!(out, "w[i]"),
        }
    }
}

fn binary(out: &mut Formatter<'_>, name: &str, x: &Expr, y: &Expr) -> fmt::Result {
    match name {
        "pick" => write!(out, "pick({x}, {y})"),
        _ if name.starts_with(char::is_alphabetic) => write!(out, "({x}).{name}({y})"),
        _ => write!(out, "({x} {name} {y})"),
    }
}

impl Display for Expr {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Read(holder, slot) => write!(out, "{holder}.{slot}"),
            Self::Literal(value) => write!(out, "{value}"),
            Self::Limit(Type::F64, top) => {
                write!(out, "f64::{}INFINITY", if *top { "" } else { "NEG_" })
            }
            Self::Limit(ty, top) => write!(out, "{ty}::{}", if *top { "MAX" } else { "MIN" }),
            Self::Negated(x) => write!(out, "(-{x})"),
            Self::Abs(x) => write!(out, "({x}).abs()"),
            Self::Binary(name, x, y) => binary(out, name, x, y),
            Self::If(test, yes, no) => write!(out, "(if {test} {{ {yes} }} else {{ {no} }})"),
        }
    }
}

impl Display for Test {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Compare(name, x, y) => binary(out, name, x, y),
            Self::IsNan(x) => write!(out, "({x}).is_nan()"),
            Self::Not(test) => write!(out, "!{test}"),
            Self::And(first, second) => write!(out, "({first} && {second})"),
            Self::Or(first, second) => write!(out, "({first} || {second})"),
        }
    }
}

struct Block<'a>(&'a [Stmt]);

impl Display for Block<'_> {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|stmt| match stmt {
            Stmt::Set(slot, value) => write!(out, "r.{slot} = {value}; "),
            Stmt::Take(holder) => write!(out, "r = {holder}; "),
            Stmt::Return(holder) => write!(out, "return {holder}; "),
            Stmt::If(test, yes, no) => {
                write!(out, "if {test} {{ {} }} else {{ {} }} ", Block(yes), Block(no))
            }
            Stmt::Match(value, guard, yes, no) => {
                let (yes, no) = (Block(yes), Block(no));
                write!(out, "match {value} {{ 0..=1 if {guard} => {{ {yes} }} _ => {{ {no} }} }} ")
            }
            Stmt::For(end, body) => write!(out, "for i in 0..{end} {{ {} }} ", Block(body)),
            Stmt::Break => write!(out, "break; "),
            Stmt::Continue => write!(out, "continue; "),
        })
    }
}
