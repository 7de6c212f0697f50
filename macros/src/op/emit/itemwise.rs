//! Finds *itemwise* loops: those whose iterations are independent, so that they can be vectorised.
//!
//! Such a loop uses its counter only as `array[counter]`, changes nothing else that outlives an iteration,
//! and reads an array that it changes in no other way.

use syn::Member;
use syn::ext::IdentExt;

use crate::op::ir::{Body, Expr, ExprKind, LocalId, Loop, LoopId, Method, PatKind, Source};

/// An array that the counter indexes.
pub struct Array<'a> {
    pub place: &'a Expr,
    pub written: bool,
    /// Each `place[counter]`.
    pub items: Vec<&'a Expr>,
}

/// The arrays of an itemwise loop, or `None` for any other loop.
pub fn arrays<'a>(each: &'a Loop, body: &Body) -> Option<Vec<Array<'a>>> {
    let (&PatKind::Bind(counter, None), Source::Range { .. }) = (&each.pat.kind, &each.source)
    else {
        return None;
    };
    let mut uses = Uses { counter, own: each.id, inner: vec![], arrays: vec![], others: vec![] };
    (!body.locals[counter.0].mutable).then_some(())?;
    uses.scan(&each.body, false)?;
    let indexed: Vec<_> = uses.arrays.iter().map(|(fields, _)| fields).collect();
    let is_private = |fields: &Fields| {
        let all = indexed.iter().copied().chain(&uses.others);
        all.filter(|other| fields.overlaps(other)).count() == 1
    };
    let independent =
        uses.arrays.iter().all(|(fields, array)| !array.written || is_private(fields));
    independent.then(|| uses.arrays.into_iter().map(|(_, array)| array).collect())
}

enum Root {
    Local(LocalId),
    Constant,
}

/// A variable or a constant, under any number of fields.
struct Fields<'a>(Root, Vec<&'a Member>);

impl<'a> Fields<'a> {
    fn of(expr: &'a Expr) -> Option<Self> {
        match &expr.kind {
            ExprKind::Local(local) => Some(Self(Root::Local(*local), Vec::new())),
            ExprKind::Constant(_) => Some(Self(Root::Constant, Vec::new())),
            ExprKind::Field(base, member) => {
                let mut fields = Self::of(base)?;
                fields.1.push(member);
                Some(fields)
            }
            _ => None,
        }
    }

    /// Whether they are parts of one variable, and one holds the other.
    fn overlaps(&self, other: &Self) -> bool {
        let same = |(x, y): (&&Member, &&Member)| match (x, y) {
            (Member::Named(x), Member::Named(y)) => x.unraw() == y.unraw(),
            _ => x == y,
        };
        matches!((&self.0, &other.0), (Root::Local(x), Root::Local(y)) if x == y)
            && self.1.iter().zip(&other.1).all(same)
    }
}

struct Uses<'a> {
    counter: LocalId,
    own: LoopId,
    inner: Vec<LoopId>,
    arrays: Vec<(Fields<'a>, Array<'a>)>,
    /// What else the loop reads.
    others: Vec<Fields<'a>>,
}

impl<'a> Uses<'a> {
    /// Locals are numbered in the order of their bindings.
    fn is_outside(&self, fields: &Fields) -> bool {
        !matches!(fields.0, Root::Local(local) if local >= self.counter)
    }

    fn scan(&mut self, expr: &'a Expr, written: bool) -> Option<()> {
        if let Some(fields) = Fields::of(expr) {
            let is_counter = matches!(fields.0, Root::Local(local) if local == self.counter);
            let allowed = !(is_counter || (written && self.is_outside(&fields)));
            return allowed.then(|| self.others.push(fields));
        }
        let mut reads = expr.children();
        match &expr.kind {
            ExprKind::Index(place, at) if matches!(at.kind, ExprKind::Local(it) if it == self.counter) =>
            {
                return self.item(place, expr, written);
            }
            ExprKind::Method(Method::Len, array) if Fields::of(&array[0]).is_some() => {
                reads.clear()
            }
            ExprKind::Field(place, _) | ExprKind::Index(place, _) if written => {
                self.scan(place, true)?;
                reads.retain(|read| !std::ptr::eq(*read, &**place));
            }
            ExprKind::Assign { place, .. } | ExprKind::SetOrSkip { place, .. } => {
                self.scan(place, true)?;
                reads.retain(|read| !std::ptr::eq(*read, &**place));
            }
            ExprKind::For(each) => self.inner.push(each.id),
            ExprKind::Continue(target) if *target == self.own => {}
            ExprKind::Break(target) | ExprKind::Continue(target) => {
                self.inner.contains(target).then_some(())?;
            }
            ExprKind::Return(_) => return None,
            _ => {}
        }
        reads.into_iter().try_for_each(|read| self.scan(read, false))
    }

    fn item(&mut self, place: &'a Expr, item: &'a Expr, written: bool) -> Option<()> {
        let fields = Fields::of(place).filter(|fields| self.is_outside(fields))?;
        let is_same = |known: &Fields| known.overlaps(&fields) && known.1.len() == fields.1.len();
        match self.arrays.iter_mut().find(|(known, _)| is_same(known)) {
            Some((_, array)) => {
                array.written |= written;
                array.items.push(item);
            }
            None => self.arrays.push((fields, Array { place, written, items: vec![item] })),
        }
        Some(())
    }
}
