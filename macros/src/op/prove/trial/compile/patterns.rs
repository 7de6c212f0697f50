//! Patterns.

use super::{Code, Compiler};
use crate::op::ir::{BinaryOp, Pat, PatKind};
use crate::op::prove::trial::typing::{Field, Info, Var};
use crate::op::prove::trial::value::{Flow, Jump, Run, Value};

/// What must hold after a match: the later parts of a pattern, and then the guard.
pub type Then<'t> = &'t mut dyn FnMut(&mut Run<'_>) -> Flow<bool>;

/// Binds names, and says whether the value matches. It tries the rest with each of its alternatives.
pub type Pattern<'a> = Box<dyn Fn(&mut Run<'_>, &Value, Then<'_>) -> Flow<bool> + 'a>;

/// How a pattern's part is found.
#[derive(Clone, Copy)]
enum Position {
    Field(Field),
    Item(usize),
    /// The item this far from the end.
    Last(usize),
}

impl<'a> Compiler<'a> {
    pub(super) fn pattern(&mut self, pat: &'a Pat, ty: Var) -> Option<Pattern<'a>> {
        Some(match &pat.kind {
            PatKind::Wild | PatKind::Rest => Box::new(|run, _, then| then(run)),
            PatKind::Bind(local, inner) => {
                let slot = self.local(*local, ty);
                let inner = match inner {
                    Some(inner) => Some(self.pattern(inner, ty)?),
                    None => None,
                };
                Box::new(move |run, value, then| {
                    run.locals[slot] = value.clone();
                    match &inner {
                        Some(inner) => inner(run, value, then),
                        None => then(run),
                    }
                })
            }
            PatKind::Struct { fields, .. } if fields.is_empty() => {
                Box::new(|_, _, _| Err(Jump::Abandon))
            }
            PatKind::Literal(_) | PatKind::Constant(_) => {
                self.bounds([(BinaryOp::Eq, Some(pat))], ty)?
            }
            PatKind::Range { start, end, inclusive } => {
                let below = if *inclusive { BinaryOp::Le } else { BinaryOp::Lt };
                self.bounds([(BinaryOp::Ge, start.as_deref()), (below, end.as_deref())], ty)?
            }
            PatKind::Or(alternatives) => {
                let alternatives: Vec<_> = alternatives
                    .iter()
                    .map(|each| self.pattern(each, ty))
                    .collect::<Option<_>>()?;
                Box::new(move |run, value, then| {
                    let mut outcomes = alternatives.iter().map(|each| each(run, value, then));
                    outcomes.find(|outcome| !matches!(outcome, Ok(false))).unwrap_or(Ok(false))
                })
            }
            PatKind::Option(inner) => {
                let content = self.typing().content(ty);
                let inner = match inner {
                    Some(inner) => Some(self.pattern(inner, content)?),
                    None => None,
                };
                Box::new(move |run, value, then| match (value, &inner) {
                    (Value::Option(Some(content)), Some(inner)) => inner(run, content, then),
                    (Value::Option(None), None) => then(run),
                    (Value::Option(_), _) => Ok(false),
                    _ => Err(Jump::Abandon),
                })
            }
            PatKind::Struct { fields, rest, .. } => {
                self.typing().learn(
                    ty,
                    Info { complete: !rest, declared_elsewhere: true, ..Info::default() },
                );
                let parts = fields
                    .iter()
                    .map(|(member, pat)| (Position::Field(self.field(member)), pat))
                    .collect();
                self.parts(parts, ty)?
            }
            PatKind::Tuple(items) | PatKind::Array(items) => {
                let parts = self.positions(items, matches!(pat.kind, PatKind::Array(_)), ty)?;
                self.parts(parts, ty)?
            }
        })
    }

    fn bounds<const N: usize>(
        &mut self,
        bounds: [(BinaryOp, Option<&Pat>); N],
        ty: Var,
    ) -> Option<Pattern<'a>> {
        let mut tests: Vec<(BinaryOp, Code<'a>)> = Vec::new();
        for (op, bound) in bounds {
            match bound.map(|bound| &bound.kind) {
                Some(PatKind::Literal(literal)) => tests.push((op, self.literal(literal, ty))),
                Some(PatKind::Constant(path)) => tests.push((op, self.constant(path, ty))),
                Some(_) => return None,
                None => {}
            }
            self.operator(op, ty, ty);
        }
        Some(Box::new(move |run, value, then| {
            for (op, bound) in &tests {
                let bound = bound(run)?;
                let Some(Value::Bool(passes)) = run.binary(*op, value, &bound) else {
                    return Err(Jump::Abandon);
                };
                if !passes {
                    return Ok(false);
                }
            }
            then(run)
        }))
    }

    fn positions(
        &mut self,
        items: &'a [Pat],
        is_array: bool,
        ty: Var,
    ) -> Option<Vec<(Position, &'a Pat)>> {
        let rest = items.iter().position(|item| matches!(item.kind, PatKind::Rest));
        if is_array {
            let (_, length) = self.typing().array(ty);
            let (count, least) =
                (rest.is_none().then_some(items.len()), Some(items.len().saturating_sub(1)));
            self.typing().learn(length, Info { count, least, ..Info::default() });
        }
        let info = self.typing().info_mut(ty);
        let fields = info.complete.then_some(info.fields.len());
        info.complete |= rest.is_none() && !is_array;
        let position = |(at, item)| match (rest.is_some_and(|rest| at > rest), is_array) {
            (false, false) => Some((Position::Field(at), item)),
            (false, true) => Some((Position::Item(at), item)),
            (true, false) => Some((Position::Field(fields?.checked_sub(items.len() - at)?), item)),
            (true, true) => Some((Position::Last(items.len() - at), item)),
        };
        items.iter().enumerate().filter(|(at, _)| Some(*at) != rest).map(position).collect()
    }

    fn parts(&mut self, parts: Vec<(Position, &'a Pat)>, ty: Var) -> Option<Pattern<'a>> {
        let mut patterns = Vec::new();
        for (position, pat) in parts {
            let part = match position {
                Position::Field(field) => self.typing().field(ty, field),
                _ => self.typing().array(ty).0,
            };
            patterns.push((position, self.pattern(pat, part)?));
        }
        // Each part is a level of recursion when it runs.
        (patterns.len() <= super::MAX_DEPTH).then_some(())?;
        Some(Box::new(move |run, value, then| all_match(&patterns, run, value, then)))
    }
}

fn all_match(
    patterns: &[(Position, Pattern<'_>)],
    run: &mut Run<'_>,
    whole: &Value,
    then: Then<'_>,
) -> Flow<bool> {
    let [(position, pattern), later @ ..] = patterns else { return then(run) };
    let part = match (*position, whole) {
        (Position::Field(field), _) => Some(whole.field(field)),
        (Position::Item(at), Value::Array(items)) => items.get(at).cloned(),
        (Position::Last(back), Value::Array(items)) => {
            run.measured_an_array = true;
            items.iter().nth_back(back - 1).cloned()
        }
        _ => Some(Value::Unknown),
    };
    pattern(run, &part.ok_or(Jump::Abandon)?, &mut |run| all_match(later, run, whole, then))
}
