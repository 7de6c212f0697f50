//! Keeping the ranks of a host on cores of their own, without pinning them.
//!
//! A pinned thread would pin every thread that it spawns. So a rank that waits says which CPU it is on. If
//! another rank has said the same, it moves away, and then takes back all the CPUs that it had.

use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use super::Engine;
use crate::transport::os;

/// Enough for the 8,192 CPUs that Linux can have.
pub(super) const CPU_WORDS: usize = 128;
/// A move takes some tens of microseconds, so a rank that can't get away tries only this often.
const MOVE_INTERVAL: Duration = Duration::from_millis(1);

impl Engine {
    /// Returns whether this thread still shares its CPU with another rank, and should yield to it.
    pub(super) fn keep_to_own_core(&self) -> bool {
        let (host, own) = (self.host(), self.shared.index);
        let Some(cpu) = os::current_cpu().filter(|_| !self.has_guests()) else { return false };
        let publish = |word| host.cpu(own).store(word, Relaxed);
        if host.cpu(own).load(Relaxed) != cpu + 1 {
            publish(cpu + 1);
        }
        let others = (0..host.ranks()).filter(|&index| index != own);
        let taken = others.filter_map(|index| host.cpu(index).load(Relaxed).checked_sub(1));
        if taken.clone().all(|theirs| theirs != cpu) {
            return false;
        }
        let now = Instant::now();
        if self.last_move.get().is_some_and(|last| now - last < MOVE_INTERVAL) {
            return true;
        }
        self.last_move.set(Some(now));
        let mut allowed = [0; CPU_WORDS];
        if os::affinity(&mut allowed).is_err() {
            return true;
        }
        let mut free = allowed;
        for theirs in taken.map(|cpu| cpu as usize).filter(|cpu| cpu / 64 < CPU_WORDS) {
            free[theirs / 64] &= !(1 << (theirs % 64));
        }
        // The other rank runs as soon as this one leaves, and must not follow it.
        publish(0);
        let has_moved = os::set_affinity(&free).is_ok() && os::set_affinity(&allowed).is_ok();
        publish(os::current_cpu().map_or(0, |cpu| cpu + 1));
        !has_moved
    }
}
