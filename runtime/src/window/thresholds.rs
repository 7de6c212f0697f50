//! Every number that tunes windows. None changes a result.

use std::ops::RangeInclusive;
use std::time::Duration;

/// The bytes under one stripe. Less than a pair of cache lines would be shared anyway, and taking a
/// stripe costs about a hundredth of copying the most.
pub const BLOCK_BYTES: RangeInclusive<usize> = 128..=64 << 10;
/// Taking a stripe stalls a copy at full speed for about 100 ns, so a step on a run does this much.
pub const STEP_BYTES: usize = 256 << 10;
/// A step on selected places takes up to all stripes, so it does this many to pay for them.
pub const SELECTED_PER_STEP: usize = 8192;
/// Up to this many selected places, finding their stripes costs less than taking all.
pub const FEW_PLACES: usize = 16;
/// What a step gathers from a view of the origin's. It stays in the L1 cache.
pub const GATHERED_BYTES: usize = 16 << 10;
/// A holder of a stripe that takes longer than this many spins has probably lost its core.
pub const SPINS: u32 = 200;

/// A loop that only reads a window still runs the engine this often, and yields a shared core.
pub const READS_PER_POLL: u32 = 64;
/// For this long, an exclusive lock that waits keeps out all new sharers. It covers short epochs.
pub const FIRST_HOLD_BACK: Duration = Duration::from_millis(1);
/// How often a sharer that is held back for longer looks again.
pub const HOLD_BACK_NAP: Duration = Duration::from_micros(200);

/// A vector up to this size is worth copying to the start of a cache line, where kernels run faster.
pub const COPIED_BYTES: usize = 1 << 20;

/// A batch leaves once it is this long. By then a message's fixed cost is a small part of its time.
pub const BATCH_BYTES: usize = 32 << 10;
/// Longer data gains little by sharing a command.
pub const JOINED_BYTES: usize = 1 << 10;
/// A selection of no more bytes goes whole with each piece. A longer one is a list, and is cut too.
pub const SHORT_SELECTION_BYTES: usize = 2 << 10;
/// A run of at least the first length crosses with no copy, which repays its handshake. The second is a
/// piece of it, which a target holds at a time. Each piece costs two round trips.
pub const SHIPPED_BYTES: RangeInclusive<usize> = 128 << 10..=16 << 20;
/// A piece of a shipped accumulate, which the target must keep until it has all come.
pub const SHIPPED_OPERAND_BYTES: usize = 4 << 20;
/// The most that an origin sends to one target before it waits for the target to have acted on it. It
/// bounds what a target must keep while a lock or a guard holds the commands up.
pub const UNANSWERED_BYTES: usize = 4 << 20;

/// A vector that moves to shared memory is freed in at most about this many parts.
pub const MOVED_PARTS: usize = 32;
