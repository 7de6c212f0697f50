//! Patterns. A capitalised name is a constant, and any other name is a new variable.

use syn::spanned::Spanned;
use syn::{Member, Result};

use super::shorthand::is_option;
use super::{Lowering, bare, expr::literal, no_attributes, refusal, refuse, types};
use crate::op::ir::{Local, Pat, PatKind};
use crate::op::{is_capitalised, last_span};

impl Lowering {
    /// Lowers a pattern, and brings its variables into scope.
    pub(super) fn pattern(&mut self, pat: &syn::Pat) -> Result<Pat> {
        self.subpattern(pat, self.locals.len())
    }

    /// The locals from `first` on are those of the whole pattern.
    fn subpattern(&mut self, pat: &syn::Pat, first: usize) -> Result<Pat> {
        use syn::Pat as P;
        let mut all = |parts: &mut dyn Iterator<Item = &syn::Pat>| {
            parts.map(|part| self.subpattern(part, first)).collect::<Result<Vec<_>>>()
        };
        let (kind, span) = match pat {
            P::Paren(inner) => return self.subpattern(&inner.pat, first),
            P::Ident(name) => (self.binding(name, first)?, name.ident.span()),
            P::Wild(_) => (PatKind::Wild, pat.span()),
            P::Rest(_) => (PatKind::Rest, pat.span()),
            P::Lit(lit) => return constant(&lit.clone().into()),
            P::Path(path) => return constant(&path.clone().into()),
            P::Range(range) => {
                let [start, end] = [&range.start, &range.end]
                    .map(|end| end.as_deref().map(|end| constant(end).map(Box::new)).transpose());
                let inclusive = matches!(range.limits, syn::RangeLimits::Closed(_));
                (PatKind::Range { start: start?, end: end?, inclusive }, pat.span())
            }
            P::Or(or) => (PatKind::Or(all(&mut or.cases.iter())?), pat.span()),
            P::Tuple(tuple) => (PatKind::Tuple(all(&mut tuple.elems.iter())?), pat.span()),
            P::Slice(array) => (PatKind::Array(all(&mut array.elems.iter())?), pat.span()),
            P::TupleStruct(some) if is_option(&some.path, "Some") => {
                match <[Pat; 1]>::try_from(all(&mut some.elems.iter())?) {
                    Ok([inner]) => (PatKind::Option(Some(Box::new(inner))), last_span(&some.path)),
                    Err(_) => return refuse(some, "`Some` holds one value"),
                }
            }
            P::TupleStruct(tuple) => {
                let path = types::path(tuple.qself.as_ref(), &tuple.path)?;
                let (mut parts, span) = (all(&mut tuple.elems.iter())?, last_span(&path));
                let rest = parts.pop_if(|last| matches!(last.kind, PatKind::Rest)).is_some();
                if let Some(dots) = parts.iter().find(|part| matches!(part.kind, PatKind::Rest)) {
                    let message = "here `..` can only come last: write `_` for each field";
                    return Err(syn::Error::new(dots.span, message));
                }
                let members = (0..).map(|index| Member::from(syn::Index { index, span }));
                (PatKind::Struct { path, fields: members.zip(parts).collect(), rest }, span)
            }
            P::Struct(named) => {
                named.fields.iter().try_for_each(|field| no_attributes(&field.attrs))?;
                let path = types::path(named.qself.as_ref(), &named.path)?;
                let parts = all(&mut named.fields.iter().map(|field| &*field.pat))?;
                let fields = named.fields.iter().map(|field| field.member.clone()).zip(parts);
                let (span, rest) = (last_span(&path), named.rest.is_some());
                (PatKind::Struct { path, fields: fields.collect(), rest }, span)
            }
            P::Macro(call) => return Err(refusal::macro_call(&call.mac)),
            P::Reference(pat) => return refuse(pat.and_token, refusal::REFERENCE),
            _ => return refuse(pat, "this pattern is not part of the op language"),
        };
        Ok(Pat { kind, span })
    }

    fn binding(&mut self, pat: &syn::PatIdent, first: usize) -> Result<PatKind> {
        let name = &pat.ident;
        types::check_name(name)?;
        if let Some(by_ref) = pat.by_ref {
            return refuse(by_ref, refusal::REFERENCE);
        }
        if is_capitalised(name) {
            return match (pat.mutability, &pat.subpat) {
                (None, None) => Ok(named(name.clone().into())),
                _ => {
                    refuse(name, "a capitalised name is a constant: name a variable in lower case")
                }
            };
        }
        let inner = match pat.subpat.as_ref().map(|(_, inner)| &**inner) {
            Some(syn::Pat::Rest(dots)) => {
                return refuse(
                    dots,
                    "an op can't name the rest of an array: loop over its indices",
                );
            }
            Some(inner) => Some(Box::new(self.subpattern(inner, first)?)),
            None => None,
        };
        // The alternatives of an or-pattern bind the same variables.
        let id = self.lookup(name).filter(|id| id.0 >= first).unwrap_or_else(|| {
            self.declare(Local { name: name.clone(), mutable: pat.mutability.is_some() })
        });
        Ok(PatKind::Bind(id, inner))
    }
}

fn named(path: syn::Path) -> PatKind {
    if is_option(&path, "None") { PatKind::Option(None) } else { PatKind::Constant(path) }
}

fn constant(expr: &syn::Expr) -> Result<Pat> {
    let (kind, span) = match bare(expr) {
        syn::Expr::Lit(expr) => (PatKind::Literal(literal(&expr.lit)?), expr.lit.span()),
        syn::Expr::Path(expr) => {
            let path = types::path(expr.qself.as_ref(), &expr.path)?;
            let span = last_span(&path);
            (named(path), span)
        }
        _ => return refuse(expr, "a pattern needs a literal or a constant here"),
    };
    Ok(Pat { kind, span })
}
