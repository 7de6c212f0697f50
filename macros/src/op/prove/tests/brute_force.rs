//! Runs generated ops on concrete values. It shares no code with the prover.

use std::ops::ControlFlow;

use fastrand::Rng;

use super::program::{Expr, Holder, Program, Slot, Stmt, Test, Type};

/// `k`, `v`, `w[0]` and `w[1]`. An `f64` holds the small integers too.
pub type Element = [f64; 4];

pub fn values(ty: Type) -> &'static [f64] {
    const INFINITY: f64 = f64::INFINITY;
    match ty {
        Type::I8 => &[0.0, 1.0, 2.0, -1.0, -2.0, 100.0, 127.0, -128.0],
        Type::U8 => &[0.0, 1.0, 2.0, 3.0, 100.0, 128.0, 255.0],
        Type::F64 => &[0.0, -0.0, 1.0, f64::NAN, -1.0, 2.0, INFINITY, -INFINITY, -f64::NAN],
    }
}

/// Three elements, often with ties.
pub fn operands(program: &Program, random: &mut Rng) -> [Element; 3] {
    let mut operands = [[0.0; 4]; 3];
    for slot in 0..4 {
        let values = values(program.types[slot.min(1)]);
        let few = [(); 3].map(|()| values[random.usize(..values.len())]);
        let distinct = random.usize(1..=5);
        for (index, operand) in operands.iter_mut().enumerate() {
            operand[slot] = few[if distinct > 2 { index } else { random.usize(..distinct) }];
        }
    }
    operands
}

struct Run<'a> {
    program: &'a Program,
    /// `a`, `b` and `r`.
    holders: [Element; 3],
    counter: usize,
    /// A float grew so large that it may have been rounded.
    rounded: bool,
}

enum Jump {
    Return(Element),
    Break,
    Continue,
}

/// `None` if rounding may have played a part.
pub fn apply(program: &Program, a: Element, b: Element) -> Option<Element> {
    let mut run = Run { program, holders: [a, b, a], counter: 0, rounded: false };
    run.holders[2] = run.holder(program.start);
    let result = match run.block(&program.body) {
        ControlFlow::Break(Jump::Return(result)) => result,
        _ => run.holders[2],
    };
    (!run.rounded).then_some(result)
}

pub fn identity(program: &Program) -> Element {
    let mut run = Run { program, holders: [[0.0; 4]; 3], counter: 0, rounded: false };
    [0, 1, 1, 1].map(|part| run.value(&program.identity[part], program.types[part]))
}

impl Run<'_> {
    fn holder(&self, holder: Holder) -> Element {
        self.holders["abr".find(holder).expect("a holder")]
    }

    fn position(&self, slot: Slot) -> usize {
        match slot {
            Slot::K => 0,
            Slot::V => 1,
            Slot::W(index) => 2 + index,
            Slot::Counted => 2 + self.counter,
        }
    }

    fn block(&mut self, block: &[Stmt]) -> ControlFlow<Jump> {
        block.iter().try_for_each(|stmt| self.statement(stmt))
    }

    fn statement(&mut self, stmt: &Stmt) -> ControlFlow<Jump> {
        match stmt {
            Stmt::Set(slot, value) => {
                let position = self.position(*slot);
                self.holders[2][position] = self.value(value, self.program.types[position.min(1)]);
            }
            Stmt::Take(holder) => self.holders[2] = self.holder(*holder),
            Stmt::Return(holder) => return ControlFlow::Break(Jump::Return(self.holder(*holder))),
            Stmt::If(test, yes, no) => {
                let taken = if self.test(test) { yes } else { no };
                self.block(taken)?;
            }
            Stmt::Match(value, guard, yes, no) => {
                let in_range = (0.0..=1.0).contains(&self.value(value, self.type_of(value)));
                let taken = if in_range && self.test(guard) { yes } else { no };
                self.block(taken)?;
            }
            Stmt::For(end, body) => {
                for counter in 0..if ["1", "ONE"].contains(end) { 1 } else { 2 } {
                    self.counter = counter;
                    match self.block(body) {
                        ControlFlow::Break(Jump::Break) => break,
                        ControlFlow::Break(jump @ Jump::Return(_)) => {
                            return ControlFlow::Break(jump);
                        }
                        _ => {}
                    }
                }
            }
            Stmt::Break => return ControlFlow::Break(Jump::Break),
            Stmt::Continue => return ControlFlow::Break(Jump::Continue),
        }
        ControlFlow::Continue(())
    }

    fn type_of(&self, expr: &Expr) -> Type {
        match expr {
            Expr::Read(_, slot) => self.program.types[self.position(*slot).min(1)],
            Expr::Negated(x) | Expr::Abs(x) | Expr::Binary(_, x, _) | Expr::If(_, x, _) => {
                self.type_of(x)
            }
            Expr::Limit(ty, _) => *ty,
            Expr::Literal(_) => unreachable!("a literal is never the first operand"),
        }
    }

    fn value(&mut self, expr: &Expr, ty: Type) -> f64 {
        let (least, greatest) =
            [(-128.0, 127.0), (0.0, 255.0), (-f64::INFINITY, f64::INFINITY)][ty as usize];
        let value = match expr {
            Expr::Read(holder, slot) => self.holder(*holder)[self.position(*slot)],
            Expr::Literal(value) => f64::from(*value),
            Expr::Limit(_, true) => greatest,
            Expr::Limit(_, false) => least,
            Expr::Negated(x) => -self.value(x, ty),
            Expr::Abs(x) => self.value(x, ty).abs(),
            Expr::If(test, yes, no) => {
                let taken = if self.test(test) { yes } else { no };
                self.value(taken, ty)
            }
            Expr::Binary(name, x, y) => match (*name, self.value(x, ty), self.value(y, ty)) {
                ("+", x, y) => x + y,
                ("-", x, y) => x - y,
                ("*", x, y) => x * y,
                ("min" | "max", x, y) if x.is_nan() || y.is_nan() => {
                    if x.is_nan() {
                        x
                    } else {
                        y
                    }
                }
                ("min", x, y) => std::cmp::min_by(x, y, f64::total_cmp),
                ("max", x, y) => std::cmp::max_by(x, y, f64::total_cmp),
                ("pick", x, y) => {
                    if x == 0.0 {
                        y
                    } else {
                        x
                    }
                }
                ("copysign", x, y) => x.copysign(y),
                ("saturating_add", x, y) => (x + y).clamp(least, greatest),
                ("&", x, y) => f64::from(x as i32 & y as i32),
                ("|", x, y) => f64::from(x as i32 | y as i32),
                ("^", x, y) => f64::from(x as i32 ^ y as i32),
                (name, ..) => unreachable!("`{name}` is not generated"),
            },
        };
        self.rounded |= value.is_finite() && value.abs() > 1e15;
        match ty {
            Type::I8 => f64::from(value as i32 as i8),
            Type::U8 => f64::from(value as i32 as u8),
            Type::F64 => value,
        }
    }

    fn test(&mut self, test: &Test) -> bool {
        match test {
            Test::IsNan(x) => self.value(x, Type::F64).is_nan(),
            Test::Not(test) => !self.test(test),
            Test::And(first, second) => self.test(first) && self.test(second),
            Test::Or(first, second) => self.test(first) || self.test(second),
            Test::Compare(name, x, y) => {
                let ty = self.type_of(x);
                let (x, y) = (self.value(x, ty), self.value(y, ty));
                match *name {
                    "<" => x < y,
                    "<=" => x <= y,
                    ">" => x > y,
                    ">=" => x >= y,
                    "==" => x == y,
                    "!=" => x != y,
                    "total_lt" => x.total_cmp(&y).is_lt(),
                    "total_gt" => x.total_cmp(&y).is_gt(),
                    "total_ge" => x.total_cmp(&y).is_ge(),
                    "total_eq" => x.total_cmp(&y).is_eq(),
                    _ => unreachable!("`{name}` is not generated"),
                }
            }
        }
    }
}
