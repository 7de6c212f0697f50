//! A selection as plain words, for a rank on another host.

use super::Selection;
use super::selection::{Axis, Layout};

const GRID: u64 = 0;
const INDEXED: u64 = 1;

impl Selection {
    /// Appends the selection to `words`.
    pub(crate) fn encode(&self, words: &mut Vec<u64>) {
        match &self.layout {
            Layout::Grid { run, row, outer } => {
                let outer = outer.as_deref().unwrap_or(&[]);
                let axes =
                    [row].into_iter().chain(outer).flat_map(|axis| [axis.count, axis.stride]);
                words.extend([GRID, 4 + 2 * outer.len() as u64]);
                let fields = [self.extent().start, *run].into_iter().chain(axes);
                words.extend(fields.map(|field| field as u64));
            }
            Layout::Indexed(indices) => {
                words.extend([INDEXED, indices.list.len() as u64]);
                words.extend(indices.list.iter().map(|&index| index as u64));
            }
        }
    }

    /// The selection at the start of `words`, and the words after it. It trusts none of them.
    pub(crate) fn decode(words: &[u64]) -> Option<(Self, &[u64])> {
        let (&[kind, len], words) = words.split_first_chunk()?;
        let (fields, rest) = words.split_at_checked(len.try_into().ok()?)?;
        let fields: Vec<usize> =
            fields.iter().map(|&field| field.try_into().ok()).collect::<Option<_>>()?;
        let selection = match (kind, fields.as_chunks()) {
            (GRID, ([[start, run], axes @ ..], [])) => {
                let axes: Vec<_> =
                    axes.iter().map(|&[count, stride]| Axis { count, stride }).collect();
                Self::grid(*start, *run, &axes)
            }
            (INDEXED, _) => Self::indexed(fields).ok(),
            _ => None,
        };
        Some((selection?, rest))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn selections_survive_the_round_trip() -> crate::Result<()> {
        let selections = [
            Selection::contiguous(4, 0)?,
            Selection::blocks(1, 3, 4, 2)?,
            Selection::subarray(&[3, 4, 5, 6], &[1..3, 0..3, 2..5, 1..2])?,
            Selection::indexed([5, 1, 5])?,
        ];
        let mut words = Vec::new();
        selections.iter().for_each(|selection| selection.encode(&mut words));
        let mut rest = &words[..];
        for selection in selections {
            let decoded;
            (decoded, rest) = Selection::decode(rest).expect("it was encoded");
            assert!(decoded.places().eq(selection.places()));
        }
        assert!(rest.is_empty());
        Ok(())
    }

    #[test]
    fn any_words_give_places_inside_the_extent_or_nothing() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut decoded = 0;
        for _ in 0..20_000 {
            let mut words = vec![random.u64(..3), random.u64(..10)];
            let word = |_| {
                if random.u8(..20) == 0 { u64::MAX >> random.u32(..3) } else { random.u64(..9) }
            };
            words.extend((0..8).map(word));
            let Some((selection, _)) = Selection::decode(&words) else { continue };
            let ends = (0..selection.len().min(50)).chain(selection.len().checked_sub(1));
            assert!(ends.map(|at| selection.place(at)).all(|at| selection.extent().contains(&at)));
            decoded += 1;
        }
        assert!(decoded > 5000);
    }
}
