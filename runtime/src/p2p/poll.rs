//! One round of frames in and out, and what a rank that has long been idle does for its peers.

use super::inbound::Inbound;
use super::record::Phase;
use super::{Device, State};
use crate::Result;
use crate::transport::{Cause, Network, Sleep};

/// One sender can't keep a rank from the others for longer than this.
pub(super) const FRAMES_PER_VISIT: usize = 64;
/// How many transfers a rank looks through for peers to attend to. Their progress threads find the rest.
const ATTENDED: usize = 64;

impl Device {
    /// Handles what has arrived, and sends what has waited. Returns whether anything moved.
    #[inline]
    pub(crate) fn poll(&self) -> Result<bool> {
        // Messages that nothing waits for yet are cheaper to take from the ring later.
        let frames = if self.outstanding() > 0 || self.probed.get().is_some() {
            FRAMES_PER_VISIT
        } else {
            1
        };
        self.poll_by(frames)
    }

    #[inline]
    pub(crate) fn poll_fully(&self) -> Result<bool> {
        self.poll_by(FRAMES_PER_VISIT)
    }

    fn poll_by(&self, frames_per_sender: usize) -> Result<bool> {
        self.check_health()?;
        let before = self.meter.movements();
        self.exchange_frames(frames_per_sender)
            .map_err(|error| self.fail(Cause::Transport, error.to_string()))?;
        Ok(self.meter.movements() != before)
    }

    #[inline(always)]
    fn exchange_frames(&self, frames_per_sender: usize) -> Result<()> {
        let (state, before) = (&mut *self.state.borrow_mut(), self.meter.movements());
        self.read_rings(state, frames_per_sender)?;
        if let Some(network) = self.endpoint.network() {
            // A poll of MPI takes longer than a message on the host, which may have ended the wait.
            let skips = self.meter.movements() != before && !self.skipped_network.get();
            self.skipped_network.set(skips);
            if !skips {
                self.poll_network(state, network)?;
                // MPI may have yielded the core to a sender.
                if self.endpoint.host().is_oversubscribed() && self.meter.movements() == before {
                    self.read_rings(state, frames_per_sender)?;
                }
            }
        }
        if !state.backlogged.is_empty() {
            self.drain_outboxes(state);
        }
        Ok(())
    }

    fn read_rings(&self, state: &mut State, frames_per_sender: usize) -> Result<()> {
        self.endpoint.each_sender(|index, peer| {
            if self.holds_back() {
                return Ok(());
            }
            for _ in 0..frames_per_sender {
                let Some(handled) =
                    self.endpoint.try_pop(index, |frame| Some(self.on_frame(state, peer, frame)))
                else {
                    break;
                };
                handled?;
                // The next frame may be for a receive that the woken call is about to start.
                if self.has_woken.get() || self.shuffler.is_some() {
                    break;
                }
            }
            Ok(())
        })
    }

    fn poll_network(&self, state: &mut State, network: &Network) -> Result<()> {
        let polled = network.poll(|peer, frame| self.on_frame(state, peer, frame))?;
        if polled.served {
            self.meter.moved();
        }
        if polled.shipments { self.move_crossings(state, network) } else { Ok(()) }
    }

    /// Whether shuffled delivery leaves a sender's next frame for later.
    #[inline]
    fn holds_back(&self) -> bool {
        let Some(shuffler) = &self.shuffler else { return false };
        let draw = shuffler.borrow_mut().u8(..16);
        if draw < 2 {
            self.endpoint.flush();
            std::thread::yield_now();
        }
        // A held frame counts as movement, or the rank could sleep on it.
        self.meter.moved();
        draw < 12
    }

    /// Begins a sleep that any frame, or room for the backlog, will end. See [`Endpoint::park`].
    ///
    /// [`Endpoint::park`]: crate::transport::Endpoint::park
    pub(crate) fn park(&self) -> Sleep {
        self.probed.set(None);
        self.endpoint.park(self.state.borrow().backlogged.iter().copied())
    }

    /// Summons the progress thread of each peer that is away, and has work to do for this rank. Returns
    /// whether there was one.
    pub(crate) fn summon_peers(&self) -> bool {
        let (state, mut any) = (self.state.borrow(), false);
        let mut attend = |peer: usize, is_rendezvous: bool| {
            let Some(index) = self.endpoint.index_of(peer) else { return };
            let Some(work) = self.endpoint.host().token(index as usize).unattended() else {
                return;
            };
            if work.backlog || (is_rendezvous || work.tasks) && self.endpoint.has_unread(index) {
                self.endpoint.host().summon(index as usize);
                any = true;
            }
        };
        state.backlogged.iter().take(ATTENDED).for_each(|&peer| attend(peer, true));
        for (_, record) in state.records.iter().take(ATTENDED) {
            match &record.phase {
                Phase::Sending(outbound) => attend(outbound.peer, true),
                Phase::Receiving(Inbound { fragments: Some(fragments), .. }) => {
                    attend(fragments.peer, true)
                }
                Phase::Receiving(Inbound { pattern, .. }) => {
                    pattern.peer().into_iter().for_each(|peer| attend(peer, false))
                }
                _ => {}
            }
        }
        any
    }
}
