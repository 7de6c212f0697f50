//! Runs an op through the three routes that reduce, on one host and on several.

use std::fmt::Debug;

use reducible::{Comm, Hosts, Job, Op, Reducible, Result};

/// One host, and two that take turns with the ranks.
pub fn layouts() -> [Job; 2] {
    [Job::new(), Job::new().pretend_hosts(Hosts::RoundRobin(2))]
}

/// What rank 0 gets from allreduce, from accumulate and from receive-with-reduce.
pub fn three_routes<T: Reducible>(world: &Comm, mine: &[T], op: impl Op<T>) -> Result<[Vec<T>; 3]> {
    let mut reduced = mine.to_vec();
    world.allreduce(mine, &mut reduced, op)?;

    // Rank 0's window starts as its own input, so the op needs no identity.
    let mut window = world.window(mine.to_vec())?;
    let is_root = world.rank() == 0;
    window.fence(|epoch| if is_root { Ok(()) } else { epoch.accumulate(mine, 0, 0, op) })?;
    let accumulated = window.local()?.to_vec();

    let mut received = mine.to_vec();
    if is_root {
        for source in 1..world.size() {
            world.recv_reduce(&mut received, source, 0, op)?;
        }
    } else {
        world.send(mine, 0, 0)?;
    }
    Ok([reduced, accumulated, received])
}

/// Checks that the inputs, a buffer for each rank, reduce to `expected`.
#[track_caller]
pub fn check_buffers<T: Reducible + PartialEq + Debug>(
    op: impl Op<T>,
    inputs: &[Vec<T>],
    expected: &[T],
) {
    for (layout, job) in layouts().into_iter().enumerate() {
        let all = job
            .threads(inputs.len(), |world| three_routes(world, &inputs[world.rank()], op))
            .unwrap();
        let elsewhere = all.iter().map(|routes| &routes[0]);
        for (route, found) in all[0].iter().chain(elsewhere).enumerate() {
            assert_eq!(found.len(), expected.len());
            for (at, (found, expected)) in found.iter().zip(expected).enumerate() {
                assert_eq!(found, expected, "layout {layout}, route {route}, element {at}");
            }
        }
    }
}

/// The same for one value a rank, in enough copies to fill the widest vector and leave a tail.
#[track_caller]
pub fn check<T: Reducible + PartialEq + Debug>(op: impl Op<T>, inputs: &[T], expected: T) {
    let inputs: Vec<_> = inputs.iter().map(|&input| vec![input; 67]).collect();
    check_buffers(op, &inputs, &[expected; 67]);
}
