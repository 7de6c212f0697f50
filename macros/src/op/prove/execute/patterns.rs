//! Patterns.

use super::{Flow, Machine, field, stuck};
use crate::op::ir::{BinaryOp, Pat, PatKind};
use crate::op::prove::term::{Function, Key, Term};

impl Machine<'_> {
    /// Binds the pattern's locals, and returns the condition on which it matches.
    pub(super) fn bind(&mut self, pat: &Pat, value: Term) -> Flow {
        self.spend(1)?;
        let always = self.terms.boolean(true);
        match &pat.kind {
            PatKind::Wild | PatKind::Rest => Ok(always),
            PatKind::Bind(_, Some(inner)) if matches!(inner.kind, PatKind::Rest) => {
                stuck("it binds the rest of an array")
            }
            PatKind::Bind(local, inner) => {
                self.frame.state.locals[local.0] = Some(value);
                inner.as_ref().map_or(Ok(always), |inner| self.bind(inner, value))
            }
            PatKind::Literal(_) | PatKind::Constant(_) => {
                self.compare(value, BinaryOp::Eq, Some(pat))
            }
            PatKind::Range { start, end, inclusive } => {
                let below = if *inclusive { BinaryOp::Le } else { BinaryOp::Lt };
                let above_start = self.compare(value, BinaryOp::Ge, start.as_deref())?;
                let below_end = self.compare(value, below, end.as_deref())?;
                Ok(self.terms.and(above_start, below_end))
            }
            PatKind::Option(content) => {
                let is_some = self.part(value, &Key::IsSome);
                let Some(content) = content else { return Ok(self.terms.not(is_some)) };
                let matches = self.bind_parts(value, [(Key::Content, &**content)].into_iter())?;
                Ok(self.terms.and(is_some, matches))
            }
            PatKind::Or(alternatives) => self.bind_any(alternatives, value),
            PatKind::Struct { path, fields, .. } if fields.is_empty() => {
                let test = Function::Helper(self.braced_symbol(path));
                Ok(self.terms.test(test, vec![value]))
            }
            PatKind::Struct { fields, rest, .. } => {
                self.terms.types.info_mut(self.terms.ty(value)).complete |= !rest;
                self.bind_parts(value, fields.iter().map(|(member, pat)| (field(member), pat)))
            }
            PatKind::Tuple(items) | PatKind::Array(items) => self.bind_items(pat, items, value),
        }
    }

    fn compare(&mut self, value: Term, op: BinaryOp, bound: Option<&Pat>) -> Flow {
        let bound = match bound.map(|bound| (bound, &bound.kind)) {
            Some((site, PatKind::Literal(literal))) => self.literal(site, literal),
            Some((site, PatKind::Constant(path))) => self.constant(site, path),
            Some(_) => return stuck("a range has an end that is not a constant"),
            None => return Ok(self.terms.boolean(true)),
        };
        Ok(self.binary(op, value, bound))
    }

    /// The first alternative that matches gives the bindings.
    fn bind_any(&mut self, alternatives: &[Pat], value: Term) -> Flow {
        let mut any = self.terms.boolean(false);
        for (tried, alternative) in alternatives.iter().rev().enumerate() {
            let later = self.frame.state.locals.clone();
            let matches = self.bind(alternative, value)?;
            for (local, later) in self.frame.state.locals.iter_mut().zip(later) {
                if let (Some(bound), Some(later), 1..) = (*local, later, tried) {
                    *local = Some(self.terms.choose(matches, bound, later));
                }
            }
            any = self.terms.or(matches, any);
        }
        Ok(any)
    }

    fn bind_items(&mut self, pat: &Pat, items: &[Pat], value: Term) -> Flow {
        let (ty, is_array) = (self.terms.ty(value), matches!(pat.kind, PatKind::Array(_)));
        let rest = items.iter().position(|item| matches!(item.kind, PatKind::Rest));
        if rest.is_none() && is_array {
            self.learn_length(ty, items.len());
        }
        let info = self.terms.types.info(ty);
        let length = if is_array {
            self.constant_length(ty)
        } else {
            info.complete.then_some(info.parts.len())
        };
        let mut parts = Vec::new();
        for (position, item) in items.iter().enumerate().filter(|(at, _)| Some(*at) != rest) {
            let index = match rest {
                Some(rest) if position > rest => {
                    length.and_then(|length| length.checked_sub(items.len() - position))
                }
                _ => Some(position),
            };
            let Some(index) = index else {
                return stuck("a pattern counts from the end of a value of unknown length");
            };
            parts.push((
                if is_array { Key::Index(index) } else { Key::Field(index.to_string()) },
                item,
            ));
        }
        self.bind_parts(value, parts.into_iter())
    }

    fn bind_parts<'p>(&mut self, value: Term, parts: impl Iterator<Item = (Key, &'p Pat)>) -> Flow {
        let mut all = self.terms.boolean(true);
        for (key, pat) in parts {
            let part = self.part(value, &key);
            let matches = self.bind(pat, part)?;
            all = self.terms.and(all, matches);
        }
        Ok(all)
    }
}

impl Pat {
    /// Whether a guard may run more than once, with other bindings each time.
    pub(super) fn has_binding_alternatives(&self) -> bool {
        self.any(&|pat| {
            matches!(pat.kind, PatKind::Or(_))
                && pat.any(&|pat| matches!(pat.kind, PatKind::Bind(..)))
        })
    }

    fn any(&self, test: &dyn Fn(&Self) -> bool) -> bool {
        test(self)
            || match &self.kind {
                PatKind::Bind(_, Some(inner)) | PatKind::Option(Some(inner)) => inner.any(test),
                PatKind::Or(pats) | PatKind::Tuple(pats) | PatKind::Array(pats) => {
                    pats.iter().any(|pat| pat.any(test))
                }
                PatKind::Struct { fields, .. } => fields.iter().any(|(_, pat)| pat.any(test)),
                _ => false,
            }
    }
}
