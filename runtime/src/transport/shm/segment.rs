//! Memory that processes share: System V segments, which neither the size of `/dev/shm` nor
//! `ulimit -f` bounds, and which need no access to `/proc`.
//!
//! A segment's number may mean another segment to another process. So each ends in a random token,
//! which a process reads through a read-only mapping before it maps the segment for writing.

use std::hash::{BuildHasher, RandomState};
use std::io;
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::*};

use crate::transport::os;

type Token = [u64; 2];

pub fn page_bytes() -> usize {
    // SAFETY: the call takes no pointers.
    unsafe { libc::sysconf(libc::_SC_PAGESIZE) as usize }
}

/// Whether the system's limit on promised memory should count a whole segment at once.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Use {
    Whole,
    Sparse,
}

/// What another process needs to find a segment, and to know it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Name {
    id: i32,
    /// The bytes before the token's page.
    pub len: usize,
    token: Token,
}

impl Name {
    pub fn encode(self) -> [u64; 4] {
        [self.id as u64, self.len as u64, self.token[0], self.token[1]]
    }

    pub fn decode([id, len, token @ ..]: [u64; 4]) -> Self {
        Self { id: id as i32, len: len as usize, token }
    }
}

/// A [`Name`] in shared memory. Its users order the store before the loads.
#[repr(C)]
pub struct SharedName([AtomicU64; 4]);

impl SharedName {
    pub fn store(&self, name: Name) {
        self.0.iter().zip(name.encode()).for_each(|(cell, word)| cell.store(word, Relaxed));
    }

    pub fn load(&self) -> Name {
        Name::decode(self.0.each_ref().map(|cell| cell.load(Relaxed)))
    }
}

/// Whole pages of a segment in this process. The segment goes with its last mapping.
pub struct Mapping {
    start: *mut u8,
    len: usize,
}

// SAFETY: it owns only the addresses, which any thread may unmap, and gives out raw pointers.
unsafe impl Send for Mapping {}
// SAFETY: as for `Send`.
unsafe impl Sync for Mapping {}

impl Mapping {
    /// A new segment of at least `len` zero bytes. A page takes memory once it is touched.
    pub fn create(len: usize, usage: Use) -> io::Result<(Self, Name)> {
        let len = len.next_multiple_of(page_bytes());
        let (id, start) = os::create_segment(len + page_bytes(), usage == Use::Sparse)?;
        let token = [0, 1].map(|word| RandomState::new().hash_one((word, std::process::id())));
        // SAFETY: the mapping has an aligned page at `len`, and no other process knows of it yet.
        unsafe { start.add(len).cast::<Token>().write(token) };
        Ok((Self { start, len: len + page_bytes() }, Name { id, len, token }))
    }

    /// Maps the segment that `name` was made for, and never another.
    pub fn open(name: Name) -> io::Result<Self> {
        let attach = |writable| {
            os::attach_segment(name.id, writable).map(|(start, len)| Self { start, len })
        };
        // While this lasts, the number can't pass to another segment.
        let view = attach(false)?;
        let token = view.start.wrapping_add(name.len).cast::<Token>();
        let has_room = name.len.checked_add(page_bytes()) == Some(view.len) && token.is_aligned();
        // SAFETY: the token's place is aligned and inside the mapping, and any bits are a token.
        if !has_room || unsafe { token.read_volatile() } != name.token {
            return Err(io::Error::other(format!("segment {} is not this job's", name.id)));
        }
        let _one_page = view.keep(std::iter::once(0..1));
        attach(true)
    }

    pub fn start(&self) -> *mut u8 {
        self.start
    }

    /// Unmaps all pages but those of `parts`, which ascend and lie inside. They stay where they are.
    pub fn keep(mut self, parts: impl IntoIterator<Item = Range<usize>>) -> Vec<Self> {
        let (origin, page, mut kept) = (self.start.addr(), page_bytes(), Vec::new());
        for part in parts {
            drop(self.cut_before(origin + part.start / page * page));
            kept.push(self.cut_before(origin + part.end.next_multiple_of(page)));
        }
        kept
    }

    fn cut_before(&mut self, address: usize) -> Self {
        let len = address.saturating_sub(self.start.addr()).min(self.len);
        let front = Self { start: self.start, len };
        (self.start, self.len) = (self.start.wrapping_add(len), self.len - len);
        front
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        if self.len > 0 {
            // SAFETY: these pages are this mapping's alone.
            unsafe { libc::munmap(self.start.cast(), self.len) };
        }
    }
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;

    #[test]
    fn a_segment_of_another_job_is_refused_and_left_as_it_was() {
        let (_ours, name) = Mapping::create(10_000, Use::Whole).unwrap();
        for len in [1, 10_000, 50_000] {
            let (theirs, other) = Mapping::create(len, Use::Whole).unwrap();
            // SAFETY: the mapping is this long, and only this thread uses it.
            let bytes = || unsafe { std::slice::from_raw_parts(theirs.start, theirs.len) }.to_vec();
            let before = bytes();
            let refusal = Mapping::open(Name { id: other.id, ..name }).map(drop).unwrap_err();
            assert!(refusal.to_string().contains("is not this job's"), "{refusal}");
            assert!(bytes() == before);
        }
        assert!(Mapping::open(name).is_ok());
    }

    #[test]
    fn a_segment_goes_with_its_last_page() {
        let (mapping, name) = Mapping::create(8 * page_bytes(), Use::Sparse).unwrap();
        let pages = mapping.keep([5..9, 20..page_bytes() + 1]);
        assert_eq!(pages.iter().map(|part| part.len).sum::<usize>(), 2 * page_bytes());
        assert!(Mapping::open(name).is_ok());
        drop(pages);
        assert!(Mapping::open(name).is_err());
    }
}
