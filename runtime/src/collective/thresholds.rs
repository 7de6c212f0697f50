//! The sizes at which the collectives change algorithm. None affects a result.

// All calls

/// A chunk, its input and its output stay in a core's L2 cache.
pub(super) const CHUNK_BYTES: usize = 256 << 10;
/// Up to this many ranks, one direct message to each peer beats passing blocks on.
pub(super) const FEW_RANKS: usize = 8;

// Broadcast

/// The fan of a tree whose ranks share cores, where depth costs more than a parent's work.
pub(super) const OVERSUBSCRIBED_RADIX_BITS: u32 = 3;
/// Up to this size a parent copies the data out, and does not wait for its children.
pub(super) const COPIED_BYTES: usize = 8 << 10;
/// Above this, a broadcast or a reduction is *long*: it is worth more steps to move each byte fewer times.
pub(super) const LONG_BYTES: usize = 128 << 10;
/// A pipeline takes about one part in this many longer for having to fill.
pub(super) const PIPELINE_PIECES_PER_LEVEL: usize = 4;

// Reduce and allreduce

/// On up to this many ranks, no rank of the tree receives more than two buffers.
pub(super) const TREE_RANKS: usize = 4;
/// A long reduce is halved in chunks of this size, which bounds its scratch memory.
pub(super) const HALVED_CHUNK_BYTES: usize = 1 << 20;
/// When ranks share cores, the tree's few waits win until the buffer is this long.
pub(super) const OVERSUBSCRIBED_TREE_BYTES: usize = 64 << 10;
/// A shorter segment is not worth a lane's own messages between hosts.
pub(super) const LANE_BYTES: usize = 16 << 10;
/// Up to this size, swapping whole buffers beats the second meeting that sharing the work needs.
pub(super) const SWAPPED_BYTES: usize = 8 << 10;
pub(super) const SWAPPED_BYTES_IF_COSTLY: usize = 2 << 10;
/// The pieces of a longer swap: a rank copies one out while its peer reduces another.
pub(super) const SWAPPED_PIECE_BYTES: std::ops::RangeInclusive<usize> = 8 << 10..=32 << 10;
/// How many pieces a rank sends ahead of the one that it reduces.
pub(super) const PIECES_AHEAD: usize = 2;
/// Between hosts, sharing the work costs a round trip, which only a long buffer repays.
pub(super) const SWAPPED_BYTES_BETWEEN_HOSTS: usize = 32 << 10;
/// Halves that are too long for a frame cost a handshake each, which is more than a cheap op's work.
pub(super) const SWAPPED_BYTES_TO_SAVE_A_HANDSHAKE: usize = 512 << 10;

// Reduce-scatter and scan

/// Above this mean size of a block, sending half as much repays P steps.
pub(super) const REDUCE_SCATTER_BLOCK_BYTES: usize = 8 << 10;
/// The memory for a host's totals that are on their way, unless that makes the pieces too short.
pub(super) const TOTALS_BYTES: usize = 2 << 20;
/// A relay sends the fewest messages, but copies several totals with each. On fewer ranks it saves none.
pub(super) const SCAN_RELAY_BYTES: usize = 1 << 10;
pub(super) const SCAN_RELAY_RANKS: usize = 4;
/// Above this many ranks that share cores, one rank's sends to half of them cost more than doubling does.
pub(super) const SCAN_FAN_RANKS: usize = 32;

// Gather, scatter and allgather

/// Above this, copying at the same time as the root repays the message that lends its buffer.
pub(super) const WRITTEN_BLOCK_BYTES: usize = 8 << 10;
/// Above this, copying a block at each level costs more than the root's P messages.
pub(super) const RELAYED_BLOCK_BYTES: usize = 1 << 10;
/// Up to this mean size of a block, saving steps repays a copy through scratch memory.
pub(super) const ALLGATHER_BLOCK_BYTES: usize = 1 << 10;

// Alltoall

/// Above this, moving a block log2 P / 2 times costs more than a message of its own.
pub(super) const ALLTOALL_BLOCK_BYTES: usize = 256;
/// Above this many ranks, comparing counts costs less than the empty messages that it can save.
pub(super) const MANY_RANKS: usize = 16;
/// Up to this size of a block, one message for a whole host repays three more copies.
pub(super) const ALLTOALL_BY_HOST_BYTES: usize = 2 << 10;
/// Enough sends to keep a network busy. More only pile up in their receivers.
pub(super) const ALLTOALL_PEERS_AT_ONCE: usize = 32;

// Folds of distributed arrays

/// When ranks share cores, each wait costs a switch of threads, so runs have at least this many.
pub(super) const OVERSUBSCRIBED_RUN: usize = 8;
