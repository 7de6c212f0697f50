//! Blocks, branches, loops and assignments.

use std::rc::Rc;

use super::{Code, Compiler, evaluate};
use crate::op::ir::{Arm, BinaryOp, Expr, ExprKind, Loop, Source, Stmt};
use crate::op::prove::trial::typing::{Field, INTEGER, Var};
use crate::op::prove::trial::value::{Flow, Jump, Run, Value};

/// The most steps of one trial.
const MAX_STEPS: usize = 100_000;

/// A local, and the way to a part of it. Each `None` is an index, which `indices` computes.
struct Place<'a> {
    slot: usize,
    steps: Vec<Option<Field>>,
    indices: Vec<Code<'a>>,
}

fn holds(condition: &Code<'_>, run: &mut Run<'_>) -> Flow<bool> {
    if let Value::Bool(answer) = condition(run)? { Ok(answer) } else { Err(Jump::Abandon) }
}

impl<'a> Compiler<'a> {
    pub(super) fn control(&mut self, expr: &'a Expr, ty: Var) -> Option<Code<'a>> {
        Some(match &expr.kind {
            ExprKind::Binary(op, x, y) => {
                let (x, y, settled) = (
                    self.expect_primitive(x, "bool")?,
                    self.expect_primitive(y, "bool")?,
                    *op == BinaryOp::Or,
                );
                let boolean = self.typing().primitive("bool");
                self.typing().unify(ty, boolean);
                Box::new(
                    move |run| {
                        if holds(&x, run)? == settled { Ok(Value::Bool(settled)) } else { y(run) }
                    },
                )
            }
            ExprKind::Block(stmts, last) => {
                let stmts: Vec<_> =
                    stmts.iter().map(|stmt| self.statement(stmt)).collect::<Option<_>>()?;
                let last = self.expect(last, ty)?;
                Box::new(move |run| {
                    run.steps += stmts.len();
                    stmts.iter().try_for_each(|stmt| stmt(run).map(drop)).and_then(|()| last(run))
                })
            }
            ExprKind::If(condition, yes, no) => {
                let condition = self.expect_primitive(condition, "bool")?;
                let (yes, no) = (self.expect(yes, ty)?, self.expect(no, ty)?);
                Box::new(move |run| if holds(&condition, run)? { yes(run) } else { no(run) })
            }
            ExprKind::Match(value, arms) => self.arms(value, arms, ty)?,
            ExprKind::For(each) => self.each(each)?,
            &ExprKind::Assign { ref place, op, ref value } => {
                let ((value, new), old) = (self.expr(value)?, self.typing().fresh());
                let place = self.place(place, old)?;
                self.operator_or_copy(op, old, new);
                Box::new(move |run| {
                    let (value, indices) = (value(run)?, evaluate(&place.indices, run)?);
                    place.change(run, &indices, |run, old| {
                        let combined = |op| run.binary(op, old, &value).unwrap_or(Value::Unknown);
                        *old = op.map_or_else(|| value.clone(), combined);
                    })
                })
            }
            ExprKind::SetOrSkip { place, index, value } => {
                let array = self.typing().fresh();
                let (place, (item, _)) = (self.place(place, array)?, self.typing().array(array));
                let (index, value) =
                    (self.expect_primitive(index, "usize")?, self.expect(value, item)?);
                Box::new(move |run| {
                    let (indices, index, value) =
                        (evaluate(&place.indices, run)?, index(run)?, value(run)?);
                    run.measured_an_array = true;
                    place.change(run, &indices, |_, array| match (array, &index) {
                        (Value::Array(items), &Value::Integer(at, _)) => {
                            Rc::make_mut(items)
                                .get_mut(at as usize)
                                .into_iter()
                                .for_each(|item| *item = value.clone());
                        }
                        (array, _) => *array = Value::Unknown,
                    })
                })
            }
            &ExprKind::Break(id) => Box::new(move |_| Err(Jump::Break(id))),
            &ExprKind::Continue(id) => Box::new(move |_| Err(Jump::Continue(id))),
            ExprKind::Return(value) => {
                let value = self.expect(value, self.frame.output)?;
                Box::new(move |run| Err(Jump::Return(value(run)?)))
            }
            _ => return None,
        })
    }

    fn operator_or_copy(&mut self, op: Option<BinaryOp>, old: Var, new: Var) {
        match op {
            Some(op) => self.operator(op, old, new),
            None => self.typing().unify(old, new),
        };
    }

    fn statement(&mut self, stmt: &'a Stmt) -> Option<Code<'a>> {
        let (Stmt::Let { value, .. } | Stmt::Expr(value)) = stmt;
        let (value, found) = self.expr(value)?;
        let Stmt::Let { pat, ty, .. } = stmt else { return Some(value) };
        ty.iter().for_each(|ty| self.annotate(found, ty));
        let pattern = self.pattern(pat, found)?;
        Some(Box::new(move |run| {
            let value = value(run)?;
            pattern(run, &value, &mut |_| Ok(true)).map(Value::Bool)
        }))
    }

    fn arms(&mut self, value: &'a Expr, arms: &'a [Arm], ty: Var) -> Option<Code<'a>> {
        let ((value, subject), mut compiled) = (self.expr(value)?, Vec::new());
        for Arm { pat, guard, value } in arms {
            let pattern = self.pattern(pat, subject)?;
            let guard: Vec<_> = guard
                .iter()
                .map(|guard| self.expect_primitive(guard, "bool"))
                .collect::<Option<_>>()?;
            compiled.push((pattern, guard, self.expect(value, ty)?));
        }
        Some(Box::new(move |run| {
            let value = value(run)?;
            for (pattern, guard, result) in &compiled {
                if pattern(run, &value, &mut |run| {
                    guard.first().map_or(Ok(true), |guard| holds(guard, run))
                })? {
                    return result(run);
                }
            }
            Err(Jump::Abandon)
        }))
    }

    fn each(&mut self, each: &'a Loop) -> Option<Code<'a>> {
        let (item, mut inclusive) = (self.typing().fresh(), false);
        let source = match &each.source {
            Source::Array(array) => {
                let (array, ty) = self.expr(array)?;
                let (known, _) = self.typing().array(ty);
                self.typing().unify(item, known);
                vec![array]
            }
            Source::Range { start, end, inclusive: closed } => {
                inclusive = *closed;
                self.typing().restrict(item, INTEGER);
                vec![self.expect(start, item)?, self.expect(end, item)?]
            }
        };
        let step: Vec<_> = each
            .step
            .iter()
            .map(|step| self.expect_primitive(step, "usize"))
            .collect::<Option<_>>()?;
        let (pattern, (body, _)) = (self.pattern(&each.pat, item)?, self.expr(&each.body)?);
        Some(Box::new(move |run| {
            let items = match evaluate(&source, run)?[..] {
                [Value::Array(ref items)] => {
                    run.measured_an_array = true;
                    items.to_vec()
                }
                [Value::Integer(start, _), Value::Integer(end, _)]
                    if end.saturating_sub(start) <= 4096 =>
                {
                    (start..=end)
                        .filter(|&at| inclusive || at < end)
                        .map(|at| Value::Integer(at, item))
                        .collect()
                }
                _ => return Err(Jump::Abandon),
            };
            run.steps += items.len();
            let mut items: Vec<_> = match evaluate(&step, run)?[..] {
                [] => items,
                [Value::Integer(step @ 1.., _)] => {
                    items.into_iter().step_by(step as usize).collect()
                }
                _ => return Err(Jump::Abandon),
            };
            if each.reversed {
                items.reverse();
            }
            for item in items {
                pattern(run, &item, &mut |_| Ok(true))?;
                match body(run) {
                    _ if run.steps > MAX_STEPS => return Err(Jump::Abandon),
                    Err(Jump::Break(id)) if id == each.id => break,
                    Err(Jump::Continue(id)) if id == each.id => {}
                    outcome => drop(outcome?),
                }
            }
            Ok(Value::Unknown)
        }))
    }

    fn place(&mut self, expr: &'a Expr, ty: Var) -> Option<Place<'a>> {
        let (ExprKind::Field(base, _) | ExprKind::Index(base, _)) = &expr.kind else {
            return Some(Place {
                slot: self.local(expr.place_root()?, ty),
                steps: Vec::new(),
                indices: Vec::new(),
            });
        };
        let whole = self.typing().fresh();
        let mut place = self.place(base, whole)?;
        match &expr.kind {
            ExprKind::Field(_, member) => {
                let field = self.field(member);
                let part = self.typing().field(whole, field);
                self.typing().unify(ty, part);
                place.steps.push(Some(field));
            }
            ExprKind::Index(_, index) => {
                place.indices.push(self.index(whole, index, ty)?);
                place.steps.push(None);
            }
            _ => {}
        }
        Some(place)
    }
}

impl Place<'_> {
    /// If the way to the part is not known, all that could hold it becomes unknown.
    fn change(
        &self,
        run: &mut Run<'_>,
        indices: &[Value],
        change: impl FnOnce(&mut Run<'_>, &mut Value),
    ) -> Flow {
        let mut root = std::mem::replace(&mut run.locals[self.slot], Value::Unknown);
        if let Some(part) = part_of(&mut root, &self.steps, indices)? {
            change(run, part);
        }
        run.locals[self.slot] = root;
        run.steps += 1;
        Ok(Value::Unknown)
    }
}

fn part_of<'v>(
    whole: &'v mut Value,
    steps: &[Option<Field>],
    indices: &[Value],
) -> Flow<Option<&'v mut Value>> {
    match (steps, indices, whole) {
        ([], _, whole) => Ok(Some(whole)),
        ([Some(wanted), deeper @ ..], _, Value::Record(fields)) => {
            let (_, part) = Rc::make_mut(fields)
                .iter_mut()
                .find(|(field, _)| field == wanted)
                .ok_or(Jump::Abandon)?;
            part_of(part, deeper, indices)
        }
        ([None, deeper @ ..], [Value::Integer(at, _), later @ ..], Value::Array(items)) => {
            part_of(Rc::make_mut(items).get_mut(*at as usize).ok_or(Jump::Abandon)?, deeper, later)
        }
        (.., whole) => {
            *whole = Value::Unknown;
            Ok(None)
        }
    }
}
