//! A ring carries each frame once, whole and in order, as its slots and its data wrap around.

use std::rc::Rc;

use loom::cell::UnsafeCell;
use loom::thread::yield_now;

use crate::explore;
use crate::transport::{DATA_BYTES, FrameKind, Header, job};

/// Loom can't see the ring's data, so each line of it has a cell that is touched with it.
fn lines(
    cells: &[UnsafeCell<()>],
    start: *const u8,
    len: usize,
) -> impl Iterator<Item = &UnsafeCell<()>> {
    let len = if len <= 32 { 0 } else { len.div_ceil(64) };
    (0..len).map(move |line| &cells[(start.addr() / 64 + line) % cells.len()])
}

fn carries(slots: usize, lengths: &'static [usize]) {
    explore(2, move || {
        let cells: Rc<[_]> = (0..DATA_BYTES / 64).map(|_| UnsafeCell::new(())).collect();
        job(2, slots, move |endpoint| {
            for (tag, &len) in (1..).zip(lengths) {
                let header = Header { tag, ..Header::default() };
                let fill = |to: *mut u8| {
                    lines(&cells, to, len).for_each(|line| line.with_mut(|_| {}));
                    // SAFETY: `to` has room for `len` bytes.
                    unsafe { to.write_bytes(tag as u8, len) }
                };
                let step = || match endpoint.rank() {
                    // SAFETY: `fill` writes every byte.
                    0 => unsafe { endpoint.try_push(1, FrameKind::Eager, header, len, fill) }
                        .then_some(()),
                    _ => endpoint.try_pop(0, |frame| {
                        lines(&cells, frame.payload.as_ptr(), len)
                            .for_each(|line| line.with(|_| {}));
                        assert_eq!(
                            ({ frame.header.tag }, frame.payload),
                            (tag, &*vec![tag as u8; len])
                        );
                        Some(())
                    }),
                };
                while step().is_none() {
                    yield_now();
                }
            }
        });
    });
}

#[test]
fn slots_are_reused_only_once_read() {
    carries(1, &[8, 0, 32]);
    carries(2, &[8, 100, 0, 8, 33]);
}

#[test]
fn data_is_reused_only_once_read() {
    // The fifth payload does not fit before the end, and starts again at the front.
    carries(8, &[64, 128, 128, 128, 128]);
}
