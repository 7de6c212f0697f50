//! Type variables for the trials, with all that the op's text shows of each.

use std::collections::{BTreeMap, BTreeSet};

use crate::op::prove::types::{Kind, Primitive};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Var(pub usize);

/// A position in a tuple, or else a name, by its number in [`Typing::field_names`] past `NAMED`.
pub type Field = usize;
const NAMED: Field = 1 << 20;
/// Stands for the fields that the op never names.
pub const OTHER: Field = usize::MAX;

/// Names the width of an op's rows. No generic parameter has this name.
pub const ROWS: &str = "rows of";

/// A set of the classes of type below.
pub type Classes = u8;
pub const BOOL: Classes = 1;
pub const SIGNED: Classes = 2;
pub const UNSIGNED: Classes = 4;
pub const FLOAT: Classes = 8;
pub const INTEGER: Classes = SIGNED | UNSIGNED;
pub const NUMBER: Classes = INTEGER | FLOAT;
pub const SCALAR: Classes = NUMBER | BOOL;

pub fn class(primitive: Primitive) -> Classes {
    match primitive.kind {
        Kind::Bool => BOOL,
        Kind::Unsigned => UNSIGNED,
        Kind::Float => FLOAT,
        _ => SIGNED,
    }
}

#[derive(Clone, Default)]
pub struct Info {
    /// What it can be, if the op does more than copy it.
    pub classes: Option<Classes>,
    pub primitive: Option<Primitive>,
    /// It is the unsigned integer as wide as this type.
    pub unsigned_of: Option<Var>,
    /// Something outside the op's text decides it, so Rust's default for a literal does not.
    pub declared_elsewhere: bool,
    /// The parameter of the op that it is.
    pub parameter: Option<String>,
    pub variants: BTreeSet<usize>,
    pub fields: BTreeMap<Field, Var>,
    /// `fields` lists them all.
    pub complete: bool,
    /// The types of an array's items and of its length, which is a variable too.
    pub array: Option<(Var, Var)>,
    pub content: Option<Var>,
    /// For a length: the least that it can be.
    pub least: Option<usize>,
    /// For a length: its value.
    pub count: Option<usize>,
}

impl Info {
    pub fn has_parts(&self) -> bool {
        !self.fields.is_empty() || self.array.is_some() || self.content.is_some()
    }
}

/// A union-find. A mismatch is left for rustc to report, and gives unknown values here.
#[derive(Default)]
pub struct Typing {
    parents: Vec<Var>,
    infos: Vec<Info>,
    field_names: Vec<String>,
}

impl Typing {
    pub fn fresh(&mut self) -> Var {
        self.parents.push(Var(self.infos.len()));
        self.infos.push(Info::default());
        Var(self.infos.len() - 1)
    }

    pub fn all(&self) -> impl Iterator<Item = Var> + use<> {
        (0..self.infos.len()).map(Var)
    }

    pub fn root(&self, mut var: Var) -> Var {
        while self.parents[var.0] != var {
            var = self.parents[var.0];
        }
        var
    }

    pub fn info(&self, var: Var) -> &Info {
        &self.infos[self.root(var).0]
    }

    pub fn info_mut(&mut self, var: Var) -> &mut Info {
        let root = self.root(var);
        &mut self.infos[root.0]
    }

    /// Learns that `var` is as `info` says.
    pub fn learn(&mut self, var: Var, info: Info) -> Var {
        let other = self.fresh();
        self.infos[other.0] = info;
        self.unify(var, other)
    }

    pub fn restrict(&mut self, var: Var, classes: Classes) {
        let known = &mut self.info_mut(var).classes;
        *known = Some(known.unwrap_or(SCALAR) & classes);
    }

    pub fn primitive(&mut self, name: &str) -> Var {
        let (var, primitive) = (self.fresh(), Primitive::named(name));
        self.infos[var.0] = Info { primitive, classes: primitive.map(class), ..Info::default() };
        var
    }

    pub fn declared_elsewhere(&mut self) -> Var {
        let var = self.fresh();
        self.infos[var.0].declared_elsewhere = true;
        var
    }

    pub fn field_named(&mut self, name: &str) -> Field {
        self.known_field(name).unwrap_or_else(|| {
            self.field_names.push(name.to_owned());
            NAMED + self.field_names.len() - 1
        })
    }

    pub fn known_field(&self, name: &str) -> Option<Field> {
        let named = || self.field_names.iter().position(|known| known == name).map(|at| NAMED + at);
        name.parse().ok().filter(|position| *position < NAMED).or_else(named)
    }

    pub fn field_name(&self, field: Field) -> String {
        field
            .checked_sub(NAMED)
            .map_or_else(|| field.to_string(), |at| self.field_names[at].clone())
    }

    pub fn field(&mut self, record: Var, field: Field) -> Var {
        let part = self.fresh();
        self.learn(record, Info { fields: [(field, part)].into(), ..Info::default() });
        part
    }

    /// The types of the items and of the length.
    pub fn array(&mut self, array: Var) -> (Var, Var) {
        let parts = (self.fresh(), self.fresh());
        self.infos[parts.1.0].least = Some(0);
        self.learn(array, Info { array: Some(parts), ..Info::default() });
        parts
    }

    pub fn content(&mut self, option: Var) -> Var {
        let content = self.fresh();
        self.learn(option, Info { content: Some(content), ..Info::default() });
        content
    }

    pub fn unify(&mut self, first: Var, second: Var) -> Var {
        let mut pending = vec![(first, second)];
        while let Some((x, y)) = pending.pop() {
            let (x, y) = (self.root(x), self.root(y));
            if x == y {
                continue;
            }
            self.parents[x.max(y).0] = x.min(y);
            let other = std::mem::take(&mut self.infos[x.max(y).0]);
            let info = &mut self.infos[x.min(y).0];
            info.classes = info.classes.into_iter().chain(other.classes).reduce(|x, y| x & y);
            info.primitive = info.primitive.or(other.primitive);
            info.unsigned_of = info.unsigned_of.or(other.unsigned_of);
            info.declared_elsewhere |= other.declared_elsewhere;
            info.parameter = info.parameter.take().or(other.parameter);
            info.variants.extend(other.variants);
            info.complete |= other.complete;
            info.least = info.least.max(other.least);
            info.count = info.count.or(other.count);
            for (field, part) in other.fields {
                pending.push((*info.fields.entry(field).or_insert(part), part));
            }
            if let Some((item, length)) = other.array {
                let known = *info.array.get_or_insert((item, length));
                pending.extend([(known.0, item), (known.1, length)]);
            }
            pending.extend(
                other.content.map(|content| (*info.content.get_or_insert(content), content)),
            );
        }
        first
    }

    /// Marks the parts of types that are declared elsewhere, once all is inferred.
    pub fn finish(&mut self) {
        let mut pending: Vec<_> =
            self.all().filter(|var| self.infos[var.0].declared_elsewhere).collect();
        while let Some(var) = pending.pop() {
            let info = self.info(var).clone();
            let array = info.array.into_iter().flat_map(<[Var; 2]>::from);
            for part in info.fields.into_values().chain(array).chain(info.content) {
                if !std::mem::replace(&mut self.info_mut(part).declared_elsewhere, true) {
                    pending.push(part);
                }
            }
        }
        self.parents = self.all().map(|var| self.root(var)).collect();
    }
}
