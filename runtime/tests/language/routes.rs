//! Runs an op through every route that reduces.

use std::fmt::Debug;

use reducible::{Op, Reducible};

/// Enough copies of each input to fill the widest vector, and leave a tail.
const COPIES: usize = 67;

/// Checks that the inputs, one for each rank, reduce to `expected`.
#[track_caller]
pub fn check<T: Reducible + PartialEq + Debug>(op: impl Op<T>, inputs: &[T], expected: T) {
    let outcomes = reducible::threads(inputs.len(), |world| {
        let (rank, size) = (world.rank(), world.size());
        let mine = vec![inputs[rank]; COPIES];

        let mut reduced = mine.clone();
        world.allreduce(&mine, &mut reduced, op)?;
        let mut routes = vec![("allreduce", reduced)];

        // Rank 0's window starts as its own input, so the op needs no identity.
        let mut window = world.window(mine.clone())?;
        window.fence(|epoch| if rank == 0 { Ok(()) } else { epoch.accumulate(&mine, 0, 0, op) })?;

        if rank == 0 {
            routes.push(("accumulate", window.local()?.to_vec()));
            let mut received = mine;
            for source in 1..size {
                world.recv_reduce(&mut received, source, 0, op)?;
            }
            routes.push(("recv_reduce", received));
        } else {
            world.send(&mine, 0, 0)?;
        }
        Ok(routes)
    });
    for (route, result) in outcomes.unwrap().concat() {
        assert_eq!(result, [expected; COPIES], "{route} of {inputs:?}");
    }
}
