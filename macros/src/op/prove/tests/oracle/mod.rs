//! What generated ops mean, written with no code of the prover's or of its trials.
//!
//! An integer may be a symbol, whose definition goes into a script for z3. So control flow is by
//! guards: where a condition is a symbol both ways run, and each effect is a choice by `live`.

mod numbers;

use std::fmt::Write;

pub use numbers::Scalar;

#[derive(Clone, Debug)]
pub enum Value {
    /// Also a flag or a variant.
    Int(i64, Scalar),
    Float(f64),
    Symbol(usize, Scalar),
    /// A struct, a tuple or an array. An option is its flag and its content.
    Parts(Vec<Value>),
}

pub const TRUE: Value = Value::Int(1, Scalar::Bool);
pub const FALSE: Value = Value::Int(0, Scalar::Bool);

impl Value {
    pub fn parts(&self) -> &[Self] {
        if let Self::Parts(parts) = self { parts } else { &[] }
    }

    pub fn leaves(&self) -> Vec<&Self> {
        if let Self::Parts(parts) = self {
            parts.iter().flat_map(Self::leaves).collect()
        } else {
            vec![self]
        }
    }

    pub fn scalar(&self) -> Scalar {
        match self {
            Self::Int(_, ty) | Self::Symbol(_, ty) => *ty,
            _ => Scalar::F64,
        }
    }

    /// A concrete number. An `f64` holds the generated integers too.
    pub fn number(&self) -> f64 {
        match self {
            Self::Int(value, _) => *value as f64,
            Self::Float(value) => *value,
            _ => panic!("{self:?} is not a number"),
        }
    }

    pub fn smt(&self) -> String {
        match self {
            Self::Int(value, ty) => {
                format!("(_ bv{} {})", value & ((1 << ty.bits()) - 1), ty.bits())
            }
            Self::Symbol(number, _) => format!("x{number}"),
            _ => panic!("z3 is asked only about integers"),
        }
    }
}

/// The paths that have left a loop, and those that have left its present iteration.
pub struct Exits {
    pub broke: Value,
    pub continued: Value,
}

pub struct Machine {
    pub variables: Vec<Value>,
    /// Holds on the paths that are still running.
    pub live: Value,
    pub returned: Option<Value>,
    pub loops: Vec<Exits>,
    /// The value of `N`, or the width of a row.
    pub length: usize,
    pub script: String,
    symbols: usize,
    /// Some float may have been rounded.
    pub rounded: bool,
    /// The sign of a NaN was looked at, which may depend on the CPU.
    pub read_a_nan: bool,
}

impl Machine {
    pub fn new(length: usize) -> Self {
        let (variables, loops, script) = Default::default();
        Self {
            variables,
            live: TRUE,
            returned: None,
            loops,
            length,
            script,
            symbols: 0,
            rounded: false,
            read_a_nan: false,
        }
    }

    /// A symbol with this definition, or else a free one.
    pub fn symbol(&mut self, ty: Scalar, definition: Option<String>) -> Value {
        self.symbols += 1;
        let (name, bits) = (self.symbols, ty.bits());
        let _ = match definition {
            Some(definition) => {
                writeln!(self.script, "(define-fun x{name} () (_ BitVec {bits}) {definition})")
            }
            None => writeln!(self.script, "(declare-const x{name} (_ BitVec {bits}))"),
        };
        Value::Symbol(name, ty)
    }

    pub fn choose(&mut self, condition: &Value, yes: &Value, no: &Value) -> Value {
        match (condition, yes) {
            (Value::Int(0, _), _) => no.clone(),
            (Value::Int(..), _) => yes.clone(),
            (_, Value::Parts(parts)) => Value::Parts(
                parts
                    .iter()
                    .zip(no.parts())
                    .map(|(yes, no)| self.choose(condition, yes, no))
                    .collect(),
            ),
            _ => self.symbol(
                yes.scalar(),
                Some(format!("(ite (= {} #b1) {} {})", condition.smt(), yes.smt(), no.smt())),
            ),
        }
    }

    pub fn not(&mut self, x: &Value) -> Value {
        self.choose(x, &FALSE, &TRUE)
    }

    pub fn and(&mut self, x: &Value, y: &Value) -> Value {
        self.choose(x, y, &FALSE)
    }

    pub fn or(&mut self, x: &Value, y: &Value) -> Value {
        self.choose(x, &TRUE, y)
    }

    pub fn is_live(&self) -> bool {
        !matches!(self.live, Value::Int(0, _))
    }

    /// Runs `yes` on the paths where the condition holds, and `no` on the others.
    pub fn branch(&mut self, condition: &Value, yes: &dyn Fn(&mut Self), no: &dyn Fn(&mut Self)) {
        if let Value::Int(taken, _) = condition {
            return if *taken == 1 { yes(self) } else { no(self) };
        }
        let before = self.live.clone();
        self.live = self.and(&before, condition);
        yes(self);
        let after_yes = self.live.clone();
        self.live = self.choose(condition, &FALSE, &before);
        no(self);
        self.live = self.or(&after_yes, &self.live.clone());
    }

    pub fn read(&self, variable: usize, path: &[usize]) -> Value {
        path.iter().fold(&self.variables[variable], |whole, &at| &whole.parts()[at]).clone()
    }

    pub fn write(&mut self, variable: usize, path: &[usize], value: Value) {
        let value = match self.live.clone() {
            Value::Int(1, _) => value,
            live => self.choose(&live, &value, &self.read(variable, path)),
        };
        let step = |whole, &at: &usize| match whole {
            &mut Value::Parts(ref mut parts) => &mut parts[at],
            _ => panic!("a number has no parts"),
        };
        *path.iter().fold(&mut self.variables[variable], step) = value;
    }

    pub fn give_back(&mut self, value: Value) {
        let live = std::mem::replace(&mut self.live, FALSE);
        self.returned = Some(match self.returned.take() {
            Some(earlier) => self.choose(&live, &value, &earlier),
            None => value,
        });
    }

    /// `break` or `continue`, for the loop at this depth.
    pub fn leave(&mut self, depth: usize, exit: fn(&mut Exits) -> &mut Value) {
        let (live, earlier) =
            (std::mem::replace(&mut self.live, FALSE), exit(&mut self.loops[depth]).clone());
        *exit(&mut self.loops[depth]) = self.or(&live, &earlier);
    }

    /// Runs `body` with each of the items in `variable`.
    pub fn repeat(&mut self, variable: usize, items: Vec<Value>, body: &dyn Fn(&mut Self)) {
        let depth = self.loops.len();
        self.loops.push(Exits { broke: FALSE, continued: FALSE });
        for item in items {
            self.variables[variable] = item;
            body(self);
            let continued = std::mem::replace(&mut self.loops[depth].continued, FALSE);
            self.live = self.or(&continued, &self.live.clone());
        }
        let broke = self.loops.remove(depth).broke;
        self.live = self.or(&broke, &self.live.clone());
    }
}
