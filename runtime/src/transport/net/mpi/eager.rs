//! Finding out how long a message the network sends with no handshake. MPI has no call that says.

use std::ffi::c_int;
use std::time::Duration;

use super::calls::Status;
use super::{Handle, Team};
use crate::Result;

/// The lengths that are tried, a little under the usual limits, which count a header. A fabric with a
/// lower limit has handshakes too cheap to be worth avoiding.
const LENGTHS: [usize; 2] = [60 << 10, 30 << 10];
const SIGNAL: c_int = 0;
const DATA: c_int = 1;

impl Team {
    /// The longest message from rank 0 to `partner` that leaves before its receive is posted, or 0 if
    /// that is short. It is collective, and the team has no other traffic.
    pub fn measure_eager_bytes(&self, partner: usize) -> Result<usize> {
        let mut eager = c_int::MAX;
        if self.rank == 0 {
            eager = self.try_lengths(partner as c_int)? as c_int;
        } else if self.rank == partner {
            (0..3).try_for_each(|_| self.take(0, SIGNAL, &mut []).and_then(|()| self.signal(0)))?;
            LENGTHS.iter().try_for_each(|&len| self.take(0, DATA, &mut vec![0; len]))?;
        }
        Ok(self.least_within([eager], Duration::MAX)?.map_or(0, |[eager]| eager as usize))
    }

    fn try_lengths(&self, peer: c_int) -> Result<usize> {
        let (library, byte) = (self.library, self.library.constants.byte);
        let round_trip = || self.signal(peer).and_then(|()| self.take(peer, SIGNAL, &mut []));
        // It is leaked if a call fails while MPI reads it.
        let data = std::mem::ManuallyDrop::new(vec![0u8; LENGTHS[0]]);
        let (mut requests, mut eager) = ([Handle::UNSET; LENGTHS.len()], 0);
        // The first round trip makes the connection, and the second follows the data.
        round_trip()?;
        // SAFETY: `Team::new` was promised that MPI may be called. The data outlives the requests, and
        // waiting for one that a test has ended returns at once.
        unsafe {
            for (request, len) in requests.iter_mut().zip(LENGTHS) {
                library.isend(data.as_ptr(), len as c_int, byte, peer, DATA, self.comm, request)?;
            }
            round_trip()?;
            for (request, len) in requests.iter_mut().zip(LENGTHS) {
                let mut has_left = 0;
                library.test(request, &mut has_left, &mut Status::default())?;
                eager = eager.max(if has_left != 0 { len } else { 0 });
            }
            round_trip()?;
            requests
                .iter_mut()
                .try_for_each(|request| library.wait(request, &mut Status::default()))?;
        }
        drop(std::mem::ManuallyDrop::into_inner(data));
        Ok(eager)
    }

    fn signal(&self, peer: c_int) -> Result<()> {
        // SAFETY: MPI may be called, and reads no byte.
        unsafe { self.library.send(&0, 0, self.library.constants.byte, peer, SIGNAL, self.comm) }
    }

    fn take(&self, peer: c_int, tag: c_int, room: &mut [u8]) -> Result<()> {
        let (to, len, byte) = (room.as_mut_ptr(), room.len() as c_int, self.library.constants.byte);
        // SAFETY: MPI may be called, and the room has this length.
        unsafe { self.library.recv(to, len, byte, peer, tag, self.comm, &mut Status::default()) }
    }
}
