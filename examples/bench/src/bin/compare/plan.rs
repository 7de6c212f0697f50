//! Which cells a run times.

use crate::case::{Case, Element, Operation, Part};
use crate::options::Options;

const SIZES: [usize; 10] =
    [8, 56, 200, 1 << 10, 5000, 16 << 10, 64 << 10, 300_008, 1 << 20, 16 << 20];
const OVERSUBSCRIBED_SIZES: [usize; 4] = [8, 1 << 10, 64 << 10, 1 << 20];

/// Halos and the other calls that programs make on many small pieces.
const PIECE_SIZES: [usize; 9] = [8, 40, 200, 1000, 4 << 10, 16 << 10, 100_000, 512 << 10, 2 << 20];
const MAP_SIZES: [usize; 9] =
    [32, 96, 256, 1 << 10, 4 << 10, 16 << 10, 100_000, 512 << 10, 2 << 20];

/// A default size is left out if one side's outputs would take more, since all sides hold theirs at once.
const MOST_BYTES: usize = 256 << 20;

/// A stream is made of accumulates no longer than this.
const STREAMED_BYTES: usize = 256;

/// The work on one number of ranks.
pub struct Stage {
    pub ranks: usize,
    pub ranks_per_core: usize,
    pub cases: Vec<Case>,
}

pub fn stages(options: &Options, cases: &[Case]) -> anyhow::Result<Vec<Stage>> {
    let cores = std::thread::available_parallelism()?.get();
    let is_whole_table = options.is_full_run() && options.ranks.is_empty();
    let ranks: &[usize] = match &options.ranks[..] {
        [] if is_whole_table => &[2, 3, 8, 64],
        [] => &[2],
        ranks => ranks,
    };
    let stage = |&ranks: &usize| {
        let cases =
            cases.iter().copied().filter(|&case| !is_whole_table || is_in_table(case, ranks));
        Stage { ranks, ranks_per_core: ranks.div_ceil(cores), cases: cases.collect() }
    };
    Ok(ranks.iter().map(stage).filter(|stage| !stage.cases.is_empty()).collect())
}

/// More ranks take longer, so they get fewer cases.
fn is_in_table(case: Case, ranks: usize) -> bool {
    use Operation::*;
    match case.operation {
        _ if ranks == 2 => true,
        Allreduce => case.element == Element::F64 || ranks <= 8 && case.element == Element::Quad,
        Barrier | Broadcast => true,
        Iallreduce | Reduce | ReduceScatter | Scan | Gather | Scatter | Allgather | Alltoall
        | Fence => ranks <= 8,
        _ => false,
    }
}

impl Stage {
    /// The sizes of a case, in whole elements.
    pub fn counts(&self, options: &Options, case: Case) -> Vec<usize> {
        let Case { operation, element } = case;
        use Operation::*;
        let sizes: &[usize] = match &options.sizes[..] {
            _ if operation == Barrier => &[0],
            [] if operation.is_overlap() => &[1 << 20],
            [] if matches!(operation, MessageRate | NewWindow) => &PIECE_SIZES[..5],
            [] if self.ranks > 2 => &OVERSUBSCRIBED_SIZES,
            [] if element == Element::Maps => &MAP_SIZES,
            [] if matches!(
                operation,
                RecvVec
                    | HaloLent
                    | HaloOwned
                    | HaloPersistent
                    | Gatherv
                    | Scatterv
                    | Allgatherv
                    | Alltoallv
                    | NeighborAllgather
                    | NeighborAlltoall
            ) =>
            {
                &PIECE_SIZES
            }
            [] => &SIZES,
            sizes => sizes,
        };
        let fits = |&count: &usize| {
            let part = Part { operation, count, rank: 0, ranks: self.ranks };
            !options.sizes.is_empty()
                || part.output_len().max(part.input_len()) * element.bytes() * self.ranks
                    <= MOST_BYTES
        };
        let sizes = sizes.iter().filter(|&&bytes| operation != Stream || bytes <= STREAMED_BYTES);
        let mut counts: Vec<usize> =
            sizes.map(|bytes| bytes.div_ceil(element.bytes())).filter(fits).collect();
        counts.dedup();
        counts
    }
}
