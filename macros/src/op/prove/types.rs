//! What can be learnt of types without seeing them: which values share one, and what it must be.

use std::collections::{BTreeMap, BTreeSet};

use super::term::{Key, Term};

/// A type variable. Compare only those that [`Types::find`] returned.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Ty(usize);

/// The rules that values of a type obey. Later kinds say more.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    /// Any element. It gets the rules of floats, which hold for integers too.
    #[default]
    Unknown,
    /// An integer or a real float.
    Scalar,
    Float,
    /// Holds no float, so that equal values are the same value.
    Integer,
    Unsigned,
    Bool,
}

impl Kind {
    pub fn is_discrete(self) -> bool {
        self >= Self::Integer
    }
}

/// A type that the prover knows by name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Primitive {
    pub name: &'static str,
    pub kind: Kind,
    pub bits: u32,
}

impl Primitive {
    pub fn named(name: &str) -> Option<Self> {
        const NAMES: [&str; 16] = [
            "bool", "f32", "f64", "Quad", "i8", "i16", "i32", "i64", "i128", "isize", "u8", "u16",
            "u32", "u64", "u128", "usize",
        ];
        let name = NAMES.into_iter().find(|known| *known == name)?;
        let kind = match &name[..1] {
            "b" => Kind::Bool,
            "i" => Kind::Integer,
            "u" => Kind::Unsigned,
            _ => Kind::Float,
        };
        Some(Self { name, kind, bits: name[1..].parse().unwrap_or(64) })
    }
}

/// How the items of an array are reached.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Access {
    Constant(usize),
    Computed,
    /// By the counter of an element-wise loop, nested this deep.
    Counter(usize),
}

#[derive(Clone, Debug, Default)]
pub struct Info {
    pub kind: Kind,
    pub primitive: Option<Primitive>,
    /// The items of an array are under [`Key::Each`].
    pub parts: BTreeMap<Key, Ty>,
    /// `parts` lists every field.
    pub complete: bool,
    pub length: Option<Term>,
    pub accesses: BTreeSet<Access>,
}

/// A union-find over type variables.
#[derive(Default)]
pub struct Types {
    parents: Vec<Ty>,
    infos: Vec<Info>,
    /// One variable for each primitive, so that a literal or a cast is one term wherever it stands.
    primitives: BTreeMap<&'static str, Ty>,
}

impl Types {
    pub fn fresh(&mut self) -> Ty {
        let ty = Ty(self.parents.len());
        self.parents.push(ty);
        self.infos.push(Info::default());
        ty
    }

    pub fn find(&self, mut ty: Ty) -> Ty {
        while self.parents[ty.0] != ty {
            ty = self.parents[ty.0];
        }
        ty
    }

    pub fn all(&self) -> impl Iterator<Item = Ty> {
        (0..self.parents.len()).map(Ty).filter(|ty| self.parents[ty.0] == *ty)
    }

    pub fn info(&self, ty: Ty) -> &Info {
        &self.infos[self.find(ty).0]
    }

    pub fn info_mut(&mut self, ty: Ty) -> &mut Info {
        let root = self.find(ty);
        &mut self.infos[root.0]
    }

    pub fn learn(&mut self, ty: Ty, kind: Kind) {
        let info = self.info_mut(ty);
        info.kind = info.kind.max(kind);
    }

    pub fn learn_primitive(&mut self, ty: Ty, name: &str) {
        if let Some(primitive) = Primitive::named(name) {
            self.learn(ty, primitive.kind);
            self.info_mut(ty).primitive = Some(primitive);
            let known = *self.primitives.entry(primitive.name).or_insert(ty);
            self.unify(known, ty);
        }
    }

    pub fn primitive(&mut self, name: &str) -> Ty {
        self.primitives.get(name).copied().unwrap_or_else(|| {
            let ty = self.fresh();
            self.learn_primitive(ty, name);
            ty
        })
    }

    /// The type of a field or an item.
    pub fn part(&mut self, ty: Ty, key: &Key) -> Ty {
        let key = if matches!(key, Key::Index(_)) { &Key::Each } else { key };
        if let Some(&part) = self.info(ty).parts.get(key) {
            return part;
        }
        let part = self.fresh();
        self.info_mut(ty).parts.insert(key.clone(), part);
        part
    }

    pub fn unify(&mut self, first: Ty, second: Ty) {
        let mut pending = vec![(first, second)];
        while let Some((first, second)) = pending.pop() {
            let (first, second) = (self.find(first), self.find(second));
            if first == second {
                continue;
            }
            let (root, merged) = (first.min(second), first.max(second));
            self.parents[merged.0] = root;
            let other = std::mem::take(&mut self.infos[merged.0]);
            let info = &mut self.infos[root.0];
            info.kind = info.kind.max(other.kind);
            info.primitive = info.primitive.or(other.primitive);
            info.complete |= other.complete;
            info.length = info.length.or(other.length);
            info.accesses.extend(other.accesses);
            for (key, part) in other.parts {
                pending.push((*info.parts.entry(key).or_insert(part), part));
            }
        }
    }

    /// The types inside `ty`, itself first, each with the shortest way to it.
    pub fn paths(&self, ty: Ty) -> BTreeMap<Ty, Vec<Key>> {
        let mut paths = BTreeMap::new();
        let mut queue = std::collections::VecDeque::from([(self.find(ty), Vec::new())]);
        while let Some((ty, path)) = queue.pop_front() {
            if paths.contains_key(&ty) {
                continue;
            }
            for (key, &part) in self.info(ty).parts.iter().filter(|(key, _)| **key != Key::Rest) {
                queue.push_back((self.find(part), [&path[..], std::slice::from_ref(key)].concat()));
            }
            paths.insert(ty, path);
        }
        paths
    }
}
