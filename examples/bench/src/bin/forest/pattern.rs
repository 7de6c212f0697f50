//! The forests that are timed, and the right answer for each.

use reducible::Quad;

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub enum Shape {
    /// A halo: the leaves name a tenth of the roots of the two next ranks on a ring.
    Sparse,
    /// Each leaf names any root of any rank, and a root has two leaves on average.
    Dense,
    /// Nine leaves in ten name rank 0, and mostly its first few roots.
    Skewed,
}

#[derive(Clone, Copy)]
pub struct Pattern {
    pub shape: Shape,
    /// On each rank.
    pub leaves: usize,
    pub ranks: usize,
}

/// Full significands of both signs, with exponents up to 40 apart.
fn values(seed: usize, len: usize) -> Vec<Quad> {
    let mut random = fastrand::Rng::with_seed(seed as u64);
    let mut value = || {
        let top = random.u128(0..2) << 15 | random.u128(16_363..16_403);
        Quad::from_bits(top << 112 | random.u128(..1 << 112))
    };
    (0..len).map(|_| value()).collect()
}

impl Pattern {
    pub fn roots(self) -> usize {
        if self.shape == Shape::Sparse { 10 * self.leaves } else { self.leaves.div_ceil(2) }
    }

    /// The rank and the index of each leaf's root.
    pub fn named_by(self, rank: usize) -> Vec<[usize; 2]> {
        let (ranks, roots) = (self.ranks, self.roots());
        let mut random = fastrand::Rng::with_seed(rank as u64);
        let root = |leaf: usize| match self.shape {
            Shape::Sparse => {
                let step = if random.bool() { 1 } else { ranks - 1 };
                [(rank + step) % ranks, 10 * leaf + random.usize(..10)]
            }
            Shape::Skewed if random.u8(..10) > 0 => {
                [0, (random.f64().powi(4) * roots as f64) as usize]
            }
            Shape::Dense | Shape::Skewed => [random.usize(..ranks), random.usize(..roots)],
        };
        (0..self.leaves).map(root).collect()
    }

    pub fn leaf_values(self, rank: usize) -> Vec<Quad> {
        values(2 * rank + 1000, self.leaves)
    }

    pub fn root_values(self, rank: usize) -> Vec<Quad> {
        values(2 * rank + 1001, self.roots())
    }

    /// The roots of `owner` after one sum.
    pub fn expected(self, owner: usize) -> Vec<Quad> {
        let mut roots = self.root_values(owner);
        for rank in 0..self.ranks {
            let leaves = self.named_by(rank).into_iter().zip(self.leaf_values(rank));
            leaves
                .filter(|([to, _], _)| *to == owner)
                .for_each(|([_, root], value)| roots[root] += value);
        }
        roots
    }
}

impl std::fmt::Display for Pattern {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{:?}, {} leaves a rank", self.shape, self.leaves)
    }
}
