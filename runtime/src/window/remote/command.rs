//! What crosses hosts. A message is an envelope and then commands, each a multiple of 16 bytes:
//!
//! ```text
//! envelope:  the window's key | the sender's rank in it
//! command:   opcode, lengths | detail | region | first | count | ticket | selection ... | data ...
//! ```

use crate::window::Lock;
use crate::window::order::Role;
use crate::window::target::Signal;

/// Data starts on a multiple of this, so that most elements can be used where they arrive.
pub const ALIGN: usize = 16;
const HEAD_WORDS: usize = 6;
pub const HEAD_BYTES: usize = 8 * HEAD_WORDS;
/// A flag in the byte of the opcode.
const SHIPPED: u8 = 1 << 7;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Opcode {
    Get,
    Put,
    /// `detail` is the op's fingerprint.
    Reduce,
    CompareAndSwap,
    /// `data` is the parameters of the ops that follow.
    Parameters,
    /// Keeps all but the origin's own gets and puts off a run.
    Hold,
    /// Lets the held run go.
    Release,
    /// Asks whether the target has the op `detail`, with the witness `first`. The answer is one byte.
    HasOp,
    /// Asks for the length of the main region. The answer is eight bytes.
    Len,
    /// `detail` is the number of the origin's last fence.
    Lock(Lock),
    Unlock,
    /// `detail` is the number of the fence, for this and the next three.
    Book(Role),
    Cancel(Role),
    /// Holds up the commands behind it until the origin is due to write.
    AwaitOrder,
    Finish(Role),
    Signal(Signal),
    /// Does nothing but earn its answer.
    Flush,
    /// The sender and all ranks below it in the tree have dropped the window.
    Dropped,
    /// Every rank has.
    Closed,
    /// The command with this ticket is done, and `data` is what it fetched.
    Answer,
    /// A command with no ticket named a region that is not attached. One with a ticket gets no data.
    Refusal,
}

#[rustfmt::skip]
const OPCODES: [Opcode; 26] = {
    use Role::*;
    use Opcode::*;
    [
        Get, Put, Reduce, CompareAndSwap, Hold, Release, HasOp, Len, Lock(crate::Lock::Shared),
        Lock(crate::Lock::Exclusive), Unlock, Book(Reader), Book(Writer), Cancel(Reader),
        Cancel(Writer), AwaitOrder, Finish(Reader), Finish(Writer), Signal(self::Signal::Posted),
        Signal(self::Signal::Completed), Flush, Dropped, Closed, Answer, Refusal,
        Parameters,
    ]
};

impl Opcode {
    /// The opcode of the command at the start of `bytes`.
    #[inline]
    pub fn of_first(bytes: &[u8]) -> Option<Self> {
        OPCODES.get(usize::from(bytes.first()? & !SHIPPED)).copied()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Command<'a> {
    pub opcode: Opcode,
    /// Its elements cross as a shipment, and not as its data or its answer's.
    pub is_shipped: bool,
    pub detail: u64,
    pub region: u64,
    /// An offset, or a position in the selection.
    pub first: u64,
    pub count: u64,
    /// Unless it is 0, the command is answered when it is done.
    pub ticket: u64,
    /// The words of a selection, or nothing.
    pub selection: &'a [u8],
    pub data: &'a [u8],
}

/// The ticket of a command that wants no answer.
pub const UNANSWERED: u64 = 0;

#[inline]
pub fn put_part(message: &mut Vec<u8>, part: &[u8]) {
    if !part.is_empty() {
        message.extend_from_slice(part);
        message.resize(message.len().next_multiple_of(ALIGN), 0);
    }
}

#[inline]
fn take_words<const N: usize>(bytes: &[u8]) -> Option<([u64; N], &[u8])> {
    let (words, rest) = bytes.split_at_checked(8 * N)?;
    Some((std::array::from_fn(|at| u64::from_le_bytes(words.as_chunks().0[at])), rest))
}

/// Starts a message for the window with this key.
pub fn address(message: &mut Vec<u8>, key: u64, sender: usize) {
    message.extend_from_slice([key, sender as u64].map(u64::to_le_bytes).as_flattened());
}

/// A message's key, its sender and its commands.
pub fn open(message: &[u8]) -> Option<(u64, usize, &[u8])> {
    let ([key, sender], commands) = take_words(message)?;
    Some((key, sender.try_into().ok()?, commands))
}

impl<'a> Command<'a> {
    pub const fn of(opcode: Opcode, detail: u64) -> Self {
        let ticket = UNANSWERED;
        Self {
            opcode,
            is_shipped: false,
            detail,
            region: 0,
            first: 0,
            count: 0,
            ticket,
            selection: &[],
            data: &[],
        }
    }

    /// Each of its two parts must be shorter than 256 MiB.
    #[inline]
    pub fn head(&self, data_len: usize) -> [[u8; 8]; HEAD_WORDS] {
        let Self { opcode, detail, region, first, count, ticket, selection, .. } = *self;
        let code =
            OPCODES.iter().position(|&known| known == opcode).expect("every opcode is listed");
        let lengths = (selection.len() as u64) << 8 | (data_len as u64) << 36;
        let flag = u64::from(if self.is_shipped { SHIPPED } else { 0 });
        [code as u64 | flag | lengths, detail, region, first, count, ticket].map(u64::to_le_bytes)
    }

    /// Writes all that comes before the data.
    #[inline]
    pub fn encode_without_data(&self, message: &mut Vec<u8>) {
        message.extend_from_slice(self.head(self.data.len()).as_flattened());
        put_part(message, self.selection);
    }

    /// The command at the start of `bytes`, and what follows it. It trusts none of them.
    #[inline]
    pub fn decode(bytes: &'a [u8]) -> Option<(Self, &'a [u8])> {
        let ([head, detail, region, first, count, ticket], mut rest) =
            take_words::<HEAD_WORDS>(bytes)?;
        let opcode = Opcode::of_first(bytes)?;
        let mut part = |len: u64| {
            let (part, after) = rest.split_at_checked((len as usize).next_multiple_of(ALIGN))?;
            rest = after;
            Some(&part[..len as usize])
        };
        let (selection, data) = (part(head >> 8 & ((1 << 28) - 1))?, part(head >> 36)?);
        let is_shipped = head as u8 & SHIPPED != 0;
        Some((
            Self { opcode, is_shipped, detail, region, first, count, ticket, selection, data },
            rest,
        ))
    }
}
