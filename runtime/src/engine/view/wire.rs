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
