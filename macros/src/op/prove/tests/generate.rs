//! Random ops, biased towards those that obey a law or only just fail to.

use fastrand::Rng;

use super::program::{Expr, Holder, Program, Slot, Stmt, Test, Type};

pub fn program(seed: u64) -> Program {
    let mut random = Rng::with_seed(seed);
    let types = [(); 2].map(|()| [Type::I8, Type::U8, Type::F64, Type::F64][random.usize(..4)]);
    let mut generator = Generator { random, types, in_loop: false };
    let (body, identity) = if generator.one_in(4) {
        generator.monoid()
    } else {
        (generator.body(), types.map(|ty| generator.constant(ty)))
    };
    Program { types, start: generator.operand(), body, identity }
}

struct Generator {
    random: Rng,
    types: [Type; 2],
    in_loop: bool,
}

fn binary(name: &'static str, x: Expr, y: Expr) -> Expr {
    Expr::Binary(name, x.into(), y.into())
}

fn pair(slot: Slot) -> (Expr, Expr) {
    (Expr::Read('a', slot), Expr::Read('b', slot))
}

impl Generator {
    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.random.usize(..choices.len())]
    }

    fn one_in(&mut self, count: u8) -> bool {
        self.random.u8(..count) == 0
    }

    fn operand(&mut self) -> Holder {
        self.pick(&['a', 'b'])
    }

    fn type_of(&self, slot: Slot) -> Type {
        self.types[usize::from(slot != Slot::K)]
    }

    fn body(&mut self) -> Vec<Stmt> {
        let mut body = Vec::new();
        if self.one_in(5) {
            let unset = self.constant(self.types[0]);
            for (tested, kept) in [('a', 'b'), ('b', 'a')] {
                let test = Test::Compare("==", Expr::Read(tested, Slot::K), unset.clone());
                body.push(Stmt::If(test, vec![Stmt::Return(kept)], vec![]));
            }
        }
        match self.random.u8(..8) {
            0..3 => body.extend(self.selection()),
            3..7 => body.extend(self.fieldwise()),
            _ => body.extend(self.statements(2)),
        }
        if self.one_in(6) {
            let stmt = self.statement(1);
            body.insert(self.random.usize(..=body.len()), stmt);
        }
        body
    }

    /// One operator for each type, mostly with the identity that is usual for it.
    fn monoid(&mut self) -> (Vec<Stmt>, [Expr; 2]) {
        let [(k, k_identity), (v, v_identity)] = self.types.map(|ty| {
            let name = self.operator(ty);
            let identity = match name {
                _ if self.one_in(5) => self.constant(ty),
                "*" => Expr::Literal(1),
                "min" | "&" => Expr::Limit(ty, true),
                "max" => Expr::Limit(ty, false),
                _ => Expr::Literal(0),
            };
            (name, identity)
        });
        let set = |slot, name| Stmt::Set(slot, binary(name, pair(slot).0, pair(slot).1));
        let items = Stmt::For(self.pick(&["2", "TWO"]), vec![set(Slot::Counted, v)]);
        (vec![set(Slot::K, k), set(Slot::V, v), items], [k_identity, v_identity])
    }

    /// Compares keys in turn; on a full tie, may merge the rest.
    fn selection(&mut self) -> Vec<Stmt> {
        let keys = [Slot::K, Slot::V, Slot::W(0), Slot::W(1)];
        let mut body = Vec::new();
        for &slot in &keys[..self.pick(&[1, 1, 2, 2, 4])] {
            let ((a, b), name) = (pair(slot), self.pick(&["<", ">", "total_lt", "total_gt"]));
            let back = if self.one_in(6) { self.comparison() } else { name };
            body.push(Stmt::If(
                Test::Compare(name, a.clone(), b.clone()),
                vec![Stmt::Return('a')],
                vec![],
            ));
            body.push(Stmt::If(Test::Compare(back, b, a), vec![Stmt::Return('b')], vec![]));
        }
        if self.random.bool() {
            body.extend(self.fieldwise().into_iter().skip(self.random.usize(..2)));
        }
        body
    }

    fn fieldwise(&mut self) -> Vec<Stmt> {
        let mut body = vec![self.merge(Slot::K), self.merge(Slot::V)];
        if !self.one_in(8) {
            self.in_loop = true;
            let mut round = vec![self.merge(Slot::Counted)];
            if self.one_in(5) {
                round.insert(self.random.usize(..2), self.statement(1));
            }
            self.in_loop = false;
            body.push(Stmt::For(self.pick(&["2", "2", "TWO", "TWO", "TWO", "1", "ONE"]), round));
        }
        body
    }

    fn merge(&mut self, slot: Slot) -> Stmt {
        let (ty, (a, b)) = (self.type_of(slot), pair(slot));
        let (op, other) = (self.operator(ty), self.operator(ty));
        let choose = |test, yes, no| Expr::If(Box::new(test), Box::new(yes), Box::new(no));
        let value = match self.random.u8(..20) {
            0 => binary(other, binary(op, a, b), self.constant(ty)),
            1 => binary(other, binary(op, a.clone(), b.clone()), binary(self.operator(ty), a, b)),
            2 if ty == self.types[0] => binary("+", binary("*", Expr::Read('b', Slot::K), a), b),
            3 if ty != Type::U8 => binary(op, Expr::Abs(a.into()), Expr::Abs(b.into())),
            4 | 5 => choose(Test::Compare(self.comparison(), a.clone(), b.clone()), a, b),
            6 if ty == Type::F64 => {
                let wins = Test::Compare(self.comparison(), a.clone(), b.clone());
                choose(Test::Or(Test::IsNan(a.clone()).into(), wins.into()), a, b)
            }
            7 => choose(Test::Compare("==", a.clone(), b.clone()), a, self.constant(ty)),
            8 => self.expr(ty, 2),
            9..14 => binary(op, a, b),
            _ => binary(self.pick(&["+", "*", "min", "max"]), a, b),
        };
        Stmt::Set(slot, value)
    }

    fn operator(&mut self, ty: Type) -> &'static str {
        let names = ["+", "-", "*", "min", "max", "pick", "&", "|", "^", "saturating_add"];
        match ty {
            Type::F64 if self.one_in(8) => "copysign",
            Type::F64 => self.pick(&names[..6]),
            _ => self.pick(&names),
        }
    }

    fn comparison(&mut self) -> &'static str {
        self.pick(&["<", "<=", ">", ">=", "==", "!=", "total_lt", "total_ge", "total_eq"])
    }

    fn constant(&mut self, ty: Type) -> Expr {
        match self.random.u8(..8) {
            0 | 1 => Expr::Limit(ty, self.random.bool()),
            2 if ty != Type::U8 => Expr::Literal(-1),
            _ => Expr::Literal(self.pick(&[0, 0, 0, 1, 1, 2, 100])),
        }
    }

    fn slot(&mut self) -> Slot {
        let item = if self.in_loop && !self.one_in(4) {
            Slot::Counted
        } else {
            Slot::W(self.random.usize(..2))
        };
        self.pick(&[Slot::K, Slot::V, item])
    }

    fn read(&mut self, ty: Type) -> Expr {
        loop {
            let slot = self.slot();
            if self.type_of(slot) == ty {
                return Expr::Read(self.pick(&['a', 'b', 'r']), slot);
            }
        }
    }

    /// Never a bare literal, whose type a method could not infer.
    fn expr(&mut self, ty: Type, depth: u8) -> Expr {
        match self.random.u8(..if depth == 0 { 1 } else { 8 }) {
            0 | 1 => self.read(ty),
            2 if ty != Type::U8 => Expr::Negated(self.expr(ty, depth - 1).into()),
            3 => Expr::If(
                self.test(depth - 1).into(),
                self.expr(ty, depth - 1).into(),
                self.term(ty, depth - 1).into(),
            ),
            _ => binary(self.operator(ty), self.expr(ty, depth - 1), self.term(ty, depth - 1)),
        }
    }

    fn term(&mut self, ty: Type, depth: u8) -> Expr {
        if self.one_in(3) { self.constant(ty) } else { self.expr(ty, depth) }
    }

    fn test(&mut self, depth: u8) -> Test {
        let slot = self.slot();
        let (ty, (a, b)) = (self.type_of(slot), pair(slot));
        match self.random.u8(..if depth == 0 { 5 } else { 8 }) {
            0 if ty == Type::F64 => Test::IsNan(self.read(ty)),
            0..3 => Test::Compare(self.comparison(), a, b),
            3 | 4 => Test::Compare(self.comparison(), self.expr(ty, depth), self.term(ty, depth)),
            5 => Test::Not(self.test(depth - 1).into()),
            6 => Test::And(self.test(depth - 1).into(), self.test(depth - 1).into()),
            _ => Test::Or(self.test(depth - 1).into(), self.test(depth - 1).into()),
        }
    }

    fn statements(&mut self, depth: u8) -> Vec<Stmt> {
        let mut block: Vec<_> = (0..self.random.u8(..3)).map(|_| self.statement(depth)).collect();
        match self.random.u8(..6) {
            _ if depth > 1 => {}
            0 => block.push(Stmt::Return(self.pick(&['a', 'b', 'r']))),
            1 if self.in_loop => block.push(Stmt::Break),
            2 if self.in_loop => block.push(Stmt::Continue),
            _ => {}
        }
        block
    }

    fn statement(&mut self, depth: u8) -> Stmt {
        let slot = self.slot();
        let ty = self.type_of(slot);
        match self.random.u8(..if depth == 0 { 4 } else { 8 }) {
            0 => Stmt::Take(self.operand()),
            1 => Stmt::Set(slot, self.term(ty, 1)),
            2 | 3 => self.merge(slot),
            4 if ty != Type::F64 => Stmt::Match(
                self.read(ty),
                self.test(0),
                self.statements(depth - 1),
                self.statements(depth - 1),
            ),
            _ => Stmt::If(self.test(1), self.statements(depth - 1), self.statements(depth - 1)),
        }
    }
}
