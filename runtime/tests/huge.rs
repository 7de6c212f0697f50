//! Byte offsets past 2^31, by all three routes. The full length takes 4 GiB and a release build, so it
//! is for `HUGE=1`; this is a program of its own so that such a build is quick.

use reducible::{Comm, Hosts, Job, Result, Sum};

fn all_are(bytes: &[u8], value: u8) -> bool {
    bytes.chunks(4096).all(|chunk| *chunk == [value; 4096][..chunk.len()])
}

fn three_routes(world: &Comm) -> Result<()> {
    let len = if std::env::var_os("HUGE").is_some() { 1 << 31 } else { 1 << 18 } + 8;
    let mut bytes = world.iallreduce(vec![1u8; len], Sum)?.wait()?;
    assert!(all_are(&bytes, 2));
    let is_target = world.rank() == 1;
    if is_target {
        assert_eq!(world.recv_reduce(&mut bytes, 0, 0, Sum)?.count, len);
    } else {
        world.send(&bytes, 1, 0)?;
    }
    let mut window = world.window(if is_target { std::mem::take(&mut bytes) } else { vec![] })?;
    window.fence(|epoch| epoch.accumulate_lent(&bytes, 1, 0, Sum))?;
    assert!(window.len_of(1)? == len && all_are(&window.local()?, 6));
    Ok(())
}

#[test]
fn on_one_host_and_between_two() -> Result<()> {
    reducible::threads(2, three_routes)?;
    Job::new().pretend_hosts(Hosts::Blocks(2)).threads(2, three_routes).map(drop)
}
