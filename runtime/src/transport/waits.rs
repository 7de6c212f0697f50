//! What the ranks of a deadlock wait for, in a form that stays short however many they are.

use std::collections::HashMap;
use std::fmt::{Display, Formatter};
use std::ops::Range;

/// A rank's note is cut to this length.
pub const NOTE_BYTES: usize = 1020;
/// A report lists this many ranks, or runs of ranks that say the same.
const LISTED: usize = 12;

/// The notes of consecutive ranks, without those that no report would list.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Waits {
    runs: Vec<(Range<usize>, String)>,
}

impl Waits {
    /// Adds the note of ranks that come after all so far.
    pub fn push(&mut self, ranks: Range<usize>, note: &str) {
        let note = &note[..note.floor_char_boundary(NOTE_BYTES)];
        match self.runs.last_mut() {
            Some((last, same)) if last.end == ranks.start && same == note => last.end = ranks.end,
            _ => {
                self.drop_last_if_unlisted();
                self.runs.push((ranks, note.to_owned()));
            }
        }
    }

    pub fn append(&mut self, later: &Self) {
        later.runs.iter().for_each(|(ranks, note)| self.push(ranks.clone(), note));
    }

    /// A run can't be listed behind too many of its own call, or too many other calls. One more of each
    /// is kept, since the first run may yet merge with an earlier one.
    fn drop_last_if_unlisted(&mut self) {
        let Some(&repeats) = self.repeats().last() else { return };
        let calls = self.repeats().iter().filter(|&&repeats| repeats == 0).count();
        if repeats > LISTED || repeats == 0 && calls > LISTED + 1 {
            self.runs.pop();
        }
    }

    /// For each run, how many earlier ones wait in the same call.
    fn repeats(&self) -> Vec<usize> {
        let mut seen = HashMap::new();
        let calls = self.runs.iter().map(|(_, note)| note.lines().next());
        calls.map(|call| *seen.entry(call).and_modify(|times| *times += 1).or_insert(0)).collect()
    }

    pub fn encode(&self, bytes: &mut Vec<u8>) {
        for (ranks, note) in &self.runs {
            bytes.extend(
                [ranks.start, ranks.end, note.len()]
                    .map(|it| (it as u32).to_le_bytes())
                    .as_flattened(),
            );
            bytes.extend(note.as_bytes());
        }
    }

    pub fn decode(mut bytes: &[u8]) -> Option<Self> {
        let mut waits = Self::default();
        while let Some((head, rest)) = bytes.split_first_chunk::<12>() {
            let [start, end, len] =
                [0, 1, 2].map(|at| u32::from_le_bytes(head.as_chunks().0[at]) as usize);
            let note;
            (note, bytes) = rest.split_at_checked(len)?;
            waits.runs.push((start..end, str::from_utf8(note).ok()?.to_owned()));
        }
        Some(waits)
    }
}

impl<S: AsRef<str>> FromIterator<S> for Waits {
    /// The notes of the ranks from 0.
    fn from_iter<I: IntoIterator<Item = S>>(notes: I) -> Self {
        let mut waits = Self::default();
        notes
            .into_iter()
            .enumerate()
            .for_each(|(rank, note)| waits.push(rank..rank + 1, note.as_ref()));
        waits
    }
}

/// The report, if these are all the ranks.
impl Display for Waits {
    fn fmt(&self, f: &mut Formatter<'_>) -> std::fmt::Result {
        // The culprit is likely the odd one out, so every distinct call comes before any repeat.
        let mut runs = Vec::from_iter(self.repeats().into_iter().zip(&self.runs));
        runs.sort_by_key(|(repeats, _)| *repeats);
        runs.truncate(LISTED);
        runs.sort_by_key(|(_, (ranks, _))| ranks.start);
        write!(f, "deadlock: every rank is waiting")?;
        let mut unlisted = self.runs.last().map_or(0, |(ranks, _)| ranks.end);
        for (_, (ranks, note)) in runs {
            unlisted = unlisted.saturating_sub(ranks.len());
            match ranks.len() {
                ..=1 => write!(f, "\n  rank {} {note}", ranks.start),
                _ => write!(f, "\n  each of ranks {} to {} {note}", ranks.start, ranks.end - 1),
            }?;
        }
        if unlisted > 0 { write!(f, "\n  and {unlisted} more ranks") } else { Ok(()) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parts_that_are_merged_give_the_report_of_all_the_notes() {
        let mut random = fastrand::Rng::with_seed(3);
        for _ in 0..40 {
            let (calls, details) = (random.usize(1..20), random.usize(1..4));
            let mut note = |_| format!("in {}\n{}", random.usize(..calls), random.usize(..details));
            let notes = Vec::from_iter((0..300).map(&mut note));
            let (mut all, mut merged, mut end) = (Waits::default(), Waits::default(), 0);
            for run in notes.chunk_by(|a, b| a == b) {
                end += run.len();
                all.runs.push((end - run.len()..end, run[0].clone()));
            }
            let step = random.usize(1..200);
            for first in (0..300).step_by(step) {
                let (mut part, mut bytes) = (Waits::default(), Vec::new());
                (first..300.min(first + step))
                    .for_each(|rank| part.push(rank..rank + 1, &notes[rank]));
                part.encode(&mut bytes);
                merged.append(&Waits::decode(&bytes).unwrap());
            }
            assert_eq!(merged.to_string(), all.to_string());
            assert!(merged.runs.len() <= (LISTED + 1) * (LISTED + 1) + 1);
        }
    }
}
