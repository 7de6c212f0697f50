//! Random bodies. Each changes `r`, which starts as an operand and is the result.

use super::expressions::{binary, compare, either, is_comparable_array, literal, pair, parts};
use super::{Expr, Generator, Length, Place, Step, Stmt, Type};
use crate::op::prove::tests::oracle::{Machine, Scalar, Value};

fn block(stmts: Vec<Stmt>) -> Stmt {
    let text = stmts.iter().map(|stmt| format!("{stmt} ")).collect();
    Stmt::new(text, move |machine| {
        for stmt in &stmts {
            if machine.is_live() {
                stmt.run(machine);
            }
        }
    })
}

fn assign(place: &Place, value: Expr) -> Stmt {
    let place = place.clone();
    Stmt::new(format!("{} = {value};", place.text), move |machine| {
        let value = value.run(machine);
        place.write(machine, value);
    })
}

fn branch(test: Expr, yes: Stmt, no: Stmt) -> Stmt {
    Stmt::new(format!("if {test} {{ {yes} }} else {{ {no} }}"), move |machine| {
        let test = test.run(machine);
        machine.branch(&test, &*yes.run, &*no.run);
    })
}

fn give_back(place: &Place) -> Stmt {
    let value = place.read();
    Stmt::new(format!("return {value};"), move |machine| {
        let value = value.run(machine);
        machine.give_back(value);
    })
}

fn return_if(test: Expr, place: &Place) -> Stmt {
    branch(test, give_back(place), block(vec![]))
}

impl Generator {
    /// The statements of an op, and a candidate for its identity.
    pub(super) fn body(&mut self) -> (Stmt, Option<Expr>) {
        let ([a, b], element) = (self.operands(), self.element.clone());
        let start = self.pick(&[&a, &b]).read();
        let (result, first) = self.define("r", element.clone(), start);
        let (mut body, places) = (vec![first], [result, a, b]);
        let monoid = self.one_in(4).then(|| self.scalars.map(|ty| self.operator(ty)));
        if self.one_in(6)
            && let Some((ty, keys)) = self.keys()
        {
            let unset = self.constant(ty);
            for (tested, kept) in keys.into_iter().zip([&places[2], &places[1]]) {
                body.push(return_if(compare("==", tested, unset.clone()), kept));
            }
        }
        match self.random.u8(..10) {
            _ if monoid.is_some() => body.push(self.merge(&places, monoid)),
            0..3 if let Some(arrays) = self.inside(places.clone(), &is_comparable_array) => {
                body.extend(self.compare_filled_arrays(arrays));
            }
            0..5 => body.extend(self.selection(&places)),
            5..9 => body.push(self.merge(&places, None)),
            _ => body.push(self.statements(2)),
        }
        if self.one_in(6) {
            self.places.retain(|place| place.variable <= super::RESULT);
            let stmt = self.statement(2);
            body.insert(self.random.usize(1..=body.len()), stmt);
        }
        let identity = self.identity(&element, monoid);
        let is_named = element.length() != Some(Length::Generic) && self.one_in(3);
        (
            block(body),
            identity
                .map(|identity| if is_named { self.named(element, identity) } else { identity }),
        )
    }

    fn define(&mut self, name: &str, ty: Type, value: Expr) -> (Place, Stmt) {
        let place = self.declare(name, ty, true);
        let (text, variable) = (format!("let mut {} = {value};", place.text), place.variable);
        (place, Stmt::new(text, move |machine| machine.variables[variable] = value.run(machine)))
    }

    /// Mostly the value that is usual for the operator of each type.
    fn identity(&mut self, ty: &Type, monoid: Option<[&'static str; 2]>) -> Option<Expr> {
        Some(match ty {
            &Type::Scalar(ty) => {
                let [least, greatest] = match ty {
                    Scalar::F64 => [f64::NEG_INFINITY, f64::INFINITY],
                    Scalar::Tag => [0.0, 2.0],
                    _ => ty.limits().map(|limit| limit as f64),
                };
                let number = match monoid.map(|names| names[usize::from(ty == self.scalars[1])]) {
                    Some(_) if self.one_in(6) => self.number(ty),
                    Some("*" | "Product" | "saturating_mul") => 1.0,
                    Some("&") if ty.is_signed() => -1.0,
                    Some("min" | "Min" | "&" | "&&") => greatest,
                    Some("max" | "Max" | "Larger") => least,
                    Some(_) => 0.0,
                    None => self.number(ty),
                };
                literal(ty, number)
            }
            Type::Array(_, Length::Row) => return None,
            &Type::Array(ref item, length) => {
                let (item, count) = (
                    self.identity(item, monoid)?,
                    if let Length::Literal(count) = length {
                        count.to_string()
                    } else {
                        "N".to_owned()
                    },
                );
                Expr::new(format!("[{item}; {count}]"), move |machine| {
                    Value::Parts(vec![item.run(machine); length.or(machine.length)])
                })
            }
            _ => {
                let values = ty
                    .fields()
                    .iter()
                    .map(|(_, field)| self.identity(field, monoid))
                    .collect::<Option<_>>()?;
                self.record(ty, values)
            }
        })
    }

    fn record(&mut self, ty: &Type, values: Vec<Expr>) -> Expr {
        if let (Type::Tuple(_), [x, y]) = (ty, &values[..]) {
            return pair(x.clone(), y.clone());
        }
        let fields = ty
            .fields()
            .iter()
            .zip(&values)
            .map(|((name, _), value)| format!("{}{name}: {value}, ", self.prefix()));
        parts(format!("E {{ {} }}", fields.collect::<String>()), values)
    }

    /// Sets a part of `r` from the same part of both operands, perhaps by one operator for each type.
    fn merge(&mut self, places: &[Place; 3], monoid: Option<[&'static str; 2]>) -> Stmt {
        let [result, a, b] = places;
        let operands = [a.read(), b.read()];
        match &result.ty {
            &Type::Scalar(ty) => {
                match (monoid.map(|names| names[usize::from(ty == self.scalars[1])]), operands) {
                    (Some(name @ ("+" | "*" | "^" | "|")), [a, b]) if self.one_in(3) => {
                        let text = format!("{0} = {a}; {0} {name}= {b};", result.text);
                        Stmt { text, ..assign(result, binary(name, a, b)) }
                    }
                    (Some(name), [a, b]) => assign(result, binary(name, a, b)),
                    (None, operands) => assign(result, self.merged(ty, operands)),
                }
            }
            Type::Array(item, length)
                if matches!(**item, Type::Scalar(_))
                    && *length != Length::Row
                    && self.one_in(8) =>
            {
                let [a, b] = operands;
                assign(result, binary(self.pick(&["Sum", "Max", "greater"]), a, b))
            }
            Type::Array(..) => self.counted(a, &mut |this| {
                let mut round: Vec<_> =
                    this.item(places).map(|items| this.merge(&items, monoid)).into_iter().collect();
                if this.one_in(8) {
                    round.insert(this.random.usize(..=round.len()), this.statement(1));
                }
                block(round)
            }),
            ty => {
                let mut stmts = Vec::new();
                for position in 0..ty.fields().len() {
                    let fields = self.field(places, position);
                    stmts.extend((!self.one_in(16)).then(|| self.merge(&fields, monoid)));
                }
                if self.one_in(4) {
                    let fields = (0..ty.fields().len())
                        .map(|position| self.field(places, position)[0].read())
                        .collect();
                    stmts.push(assign(result, self.record(ty, fields)));
                }
                block(stmts)
            }
        }
    }

    /// Compares keys in turn; on a full tie, may merge the rest.
    fn selection(&mut self, places: &[Place; 3]) -> Vec<Stmt> {
        let mut body = Vec::new();
        for _ in 0..self.pick(&[1, 1, 2, 2, 3]) {
            let Some((ty, mut keys)) = self.keys() else { break };
            if self.one_in(4) {
                keys = keys.map(self.function(ty));
            }
            let mut name = if ty == Scalar::Tag {
                "=="
            } else {
                self.pick(&["<", ">", "wins_max", "wins_min"])
            };
            if ty != Scalar::Tag
                && self.one_in(4)
                && let Some((second, [x, y])) = self.keys()
                && second != Scalar::Tag
            {
                let [a, b] = keys;
                keys = if self.random.bool() {
                    [pair(a, x), pair(b, y)]
                } else {
                    [pair(a, y), pair(b, x)]
                };
            } else if self.one_in(5) {
                name = self.comparison(ty);
            }
            let [a, b] = keys;
            body.push(return_if(compare(name, a.clone(), b.clone()), &places[1]));
            body.push(return_if(compare(name, b, a), &places[2]));
        }
        body.extend((body.is_empty() || self.random.bool()).then(|| self.merge(places, None)));
        body
    }

    /// Fills some arrays item by item, and then chooses by comparing them whole.
    fn compare_filled_arrays(&mut self, [result, a, b]: [Place; 3]) -> Vec<Stmt> {
        let (mut body, mut others) = (Vec::new(), Vec::new());
        for source in [&a, &b] {
            let start = self.pick(&[&result, &result, &result, source]).read();
            let (array, definition) = self.define("t", a.ty.clone(), start);
            let fill = match self.one_in(6) {
                true => self.merge(&[array.clone(), a.clone(), b.clone()], None),
                false => self.counted(source, &mut |this| {
                    let items = this.item(&[array.clone(), source.clone()]);
                    block(items.iter().map(|[to, from]| assign(to, from.read())).collect())
                }),
            };
            body.extend([definition, fill]);
            others.push(array);
        }
        let by_choice = self.random.bool().then_some(["lesser"; 2]);
        body.push(self.merge(&[result.clone(), a.clone(), b.clone()], by_choice));
        let all = [&others[..], &[result.clone(), a.clone(), b.clone()]].concat();
        let mut test = |other: &Place| match self.one_in(3) {
            true => self.array_test(&all),
            false => compare("==", result.read(), other.read()),
        };
        let [first, second] = [&others[0], &others[1]].map(&mut test);
        let test = match self.random.u8(..4) {
            0 => first,
            1 => binary("&&", first, second),
            _ => either(first, second),
        };
        body.push(branch(test, block(vec![]), assign(&result, self.pick(&all).read())));
        body
    }

    /// A loop over the indices of an array, or over most of them.
    fn counted(&mut self, array: &Place, round: &mut dyn FnMut(&mut Self) -> Stmt) -> Stmt {
        let Type::Array(_, length) = array.ty else { return block(vec![]) };
        let (end, missing) = match (length, self.random.u8(..8)) {
            (Length::Row, _) | (_, 0 | 1) => (format!("{}.len()", array.text), 0),
            (Length::Generic, _) => ("N".to_owned(), 0),
            (Length::Literal(count), form) => {
                let missing = usize::from(self.one_in(6));
                let end = count - missing;
                (
                    if form < 5 {
                        end.to_string()
                    } else {
                        ["ONE", "TWO", "THREE"][end - 1].to_owned()
                    },
                    missing,
                )
            }
        };
        let (start, step, reversed) =
            (usize::from(self.one_in(24)), 1 + usize::from(self.one_in(24)), self.one_in(8));
        let adapters = format!(
            "{}{}",
            if step > 1 { ".step_by(2)" } else { "" },
            if reversed { ".rev()" } else { "" }
        );
        let counter = self.variables;
        self.variables += 1;
        self.each(
            Some(counter),
            format!("i{counter} in ({start}..{end}){adapters}"),
            counter,
            round,
            move |machine| {
                let counters = (start..length.or(machine.length) - missing)
                    .step_by(step)
                    .map(|at| Value::Int(at as i64, Scalar::U8));
                if reversed { counters.rev().collect() } else { counters.collect() }
            },
        )
    }

    fn each(
        &mut self,
        counter: Option<usize>,
        header: String,
        variable: usize,
        round: &mut dyn FnMut(&mut Self) -> Stmt,
        items: impl Fn(&mut Machine) -> Vec<Value> + 'static,
    ) -> Stmt {
        self.loops.push(counter);
        let body = round(self);
        self.loops.pop();
        Stmt::new(format!("'l{}: for {header} {{ {body} }}", self.loops.len()), move |machine| {
            let items = items(machine);
            machine.repeat(variable, items, &*body.run);
        })
    }

    fn statements(&mut self, depth: u8) -> Stmt {
        let mut stmts: Vec<_> = (0..self.random.u8(..3)).map(|_| self.statement(depth)).collect();
        let target = self.random.usize(..self.loops.len().max(1));
        match self.random.u8(..6) {
            _ if depth > 1 => {}
            0 => stmts.extend(self.whole(false).as_ref().map(give_back)),
            1 if !self.loops.is_empty() => {
                stmts.push(Stmt::new(format!("break 'l{target};"), move |machine| {
                    machine.leave(target, |exits| &mut exits.broke)
                }));
            }
            2 if !self.loops.is_empty() => {
                stmts.push(Stmt::new(format!("continue 'l{target};"), move |machine| {
                    machine.leave(target, |exits| &mut exits.continued)
                }));
            }
            _ => {}
        }
        block(stmts)
    }

    /// A variable that holds an element.
    fn whole(&mut self, mutable: bool) -> Option<Place> {
        let element = self.element.clone();
        self.any_place(mutable, &|ty| *ty == element)
    }

    fn statement(&mut self, depth: u8) -> Stmt {
        self.some_statement(depth).unwrap_or_else(|| block(vec![]))
    }

    fn some_statement(&mut self, depth: u8) -> Option<Stmt> {
        let is_scalar = |ty: &Type| matches!(ty, Type::Scalar(_));
        let is_flat = |ty: &Type| matches!(ty, Type::Array(item, _) if is_scalar(item));
        Some(match self.random.u8(..if depth == 0 { 7 } else { 13 }) {
            0 => assign(&self.whole(true)?, self.whole(false)?.read()),
            1..4 => {
                let place = self.any_place(true, &is_scalar)?;
                let Type::Scalar(ty) = place.ty else { return None };
                assign(&place, self.term(ty, 1))
            }
            4 => {
                let (result, [a, b]) = (self.whole(true)?, self.operands());
                let places = self.inside([result, a, b], &is_scalar)?;
                self.merge(&places, None)
            }
            5 => {
                let array = self.any_place(true, &is_flat)?;
                self.set_or_skip(array)?
            }
            6 => {
                let array = self.any_place(true, &is_flat)?;
                let ([x], [y]) = (
                    self.item(std::array::from_ref(&array))?,
                    self.item(std::array::from_ref(&array))?,
                );
                let index =
                    |item: &Place| item.text[array.text.len() + 1..item.text.len() - 1].to_owned();
                let text = match self.random.bool() {
                    true => format!("{}.swap({}, {});", array.text, index(&x), index(&y)),
                    false => format!("({0}, {1}) = ({1}, {0});", x.text, y.text),
                };
                Stmt::new(text, move |machine| {
                    let (first, second) = (x.read().run(machine), y.read().run(machine));
                    x.write(machine, second);
                    y.write(machine, first);
                })
            }
            7 => {
                let array = self.any_place(false, &|ty| matches!(ty, Type::Array(..)))?;
                self.counted(&array, &mut |this| this.statements(depth - 1))
            }
            8 => {
                let array =
                    self.any_place(false, &|ty| is_flat(ty) && ty.length() != Some(Length::Row))?;
                let Type::Array(item, _) = &array.ty else { return None };
                let (item, array) = (self.declare("x", (**item).clone(), false), array.read());
                let header = format!("{} in {array}", item.text);
                let stmt = self.each(
                    None,
                    header,
                    item.variable,
                    &mut |this| this.statements(depth - 1),
                    move |machine| array.run(machine).parts().to_vec(),
                );
                self.places.pop();
                stmt
            }
            9 => {
                let subject =
                    self.any_place(false, &|ty| matches!(ty, Type::Scalar(ty) if ty.is_integer()))?;
                let Type::Scalar(ty) = subject.ty else { return None };
                let (guard, yes, no) =
                    (self.test(0), self.statements(depth - 1), self.statements(depth - 1));
                let text = format!(
                    "match {} {{ 0..=1 if {guard} => {{ {yes} }} _ => {{ {no} }} }}",
                    subject.text
                );
                let [low, high] = [(">=", 0.0), ("<=", 1.0)]
                    .map(|(name, end)| compare(name, subject.read(), literal(ty, end)));
                Stmt { text, ..branch(binary("&&", binary("&&", low, high), guard), yes, no) }
            }
            _ => branch(self.test(1), self.statements(depth - 1), self.statements(depth - 1)),
        })
    }

    fn set_or_skip(&mut self, array: Place) -> Option<Stmt> {
        let Type::Array(item, length) = array.ty.clone() else { return None };
        let Type::Scalar(ty) = *item else { return None };
        let (index, value) = (self.index(), self.term(ty, 0));
        Some(Stmt::new(format!("{}.set_or_skip({index}, {value});", array.text), move |machine| {
            let (index, value) = (index.run(machine), value.run(machine));
            for at in 0..length.or(machine.length) {
                let is_here = machine.compare("==", &index, &Value::Int(at as i64, Scalar::U8));
                machine.branch(
                    &is_here,
                    &|machine| array.part("", Step::At(at), &item).write(machine, value.clone()),
                    &|_| {},
                );
            }
        }))
    }
}
