//! What only the crate can stage: an op that the target lacks, and commands that no origin sends.

use fastrand::Rng;

use super::command::{Command, Opcode, put_part};
use super::proxy::{Context, Proxy};
use super::registry::{find, listed};
use crate::element::ElementType;
use crate::transport::{MemoryWire, lock};
use crate::{Hosts, Job, Op, Product, Result, Selection, Sum, reduce_op, threads};

reduce_op! {
    /// The registry leaves it out, for its name. It counts, and does not commute.
    op Unlisted(a: [u64; 2], b: [u64; 2]) {
        [a[0] + b[0], a[1] * 31 + b[1]]
    }

    op Fill { value: bool } (a: [bool], _: [bool]) { [value; a.len()] }
}

#[test]
fn the_registry_has_an_op_before_its_first_use() {
    let product = crate::op::Reduction::of::<[i16; 7], Product>().fingerprint.0;
    let (known, other) = (ElementType::of::<[i16; 7]>(), ElementType::of::<[u16; 7]>());
    assert_eq!(find(product, known).is_some(), cfg!(target_os = "linux"));
    assert!(find(product, other).is_none());
    assert_eq!(listed::<[i16; 7], _>(&Product).fingerprint.0, product);
    let unlisted = listed(&Unlisted);
    assert!(find(unlisted.fingerprint.0, unlisted.element).is_none());
}

#[test]
fn an_op_that_the_target_lacks_is_still_atomic_and_ordered() -> Result<()> {
    const LEN: usize = 7000;
    let windows = Job::new().pretend_hosts(Hosts::RoundRobin(3)).threads(5, |world| {
        let (rank, repeats) = (world.rank() as u64, Selection::indexed([1, 0, 1])?);
        let (mut window, mut met) = (world.window(vec![[0; 2]; LEN])?, vec![[9; 2]; LEN]);
        window
            .fence(|epoch| epoch.get_accumulate(&vec![[1, rank]; LEN], &mut met, 0, 0, Unlisted))?;
        let folded = (0..rank).fold([0; 2], |all, rank| Unlisted.combine(all, [1, rank]));
        assert!(met == vec![folded; LEN]);
        for _ in 0..30 {
            window.lock_all(|epoch| {
                epoch.accumulate(&[[1, 0]; 3], 0, &repeats, Unlisted)?;
                epoch.accumulate(&[[1, 0]; 2], 0, 0, Sum)
            })?;
            window.local_mut()?[0][0] += 1;
        }
        world.barrier()?;
        Ok([0, 1, LEN - 1].map(|at| window.local().map(|all| all[at][0]).ok()))
    })?;
    assert_eq!(windows[0], [5 + 30 * 11, 5 + 30 * 15, 5].map(Some));
    Ok(())
}

#[test]
fn dropped_requests_leave_no_answers_behind() -> Result<()> {
    let kept = Job::new().pretend_hosts(Hosts::Blocks(2)).threads(2, |world| {
        world.window(vec![1u8; 4096])?.lock_all(|epoch| {
            for _ in 0..20_000 * world.rank() {
                drop(epoch.rget([0; 4096], 0, 0)?);
            }
            epoch.flush_all()?;
            Ok(lock(&epoch.origin().remote().client.inbox).answers.len())
        })
    })?;
    assert_eq!(kept, [0, 0]);
    Ok(())
}

#[test]
fn a_window_that_spans_hosts_is_let_go_once_all_have_dropped_it() -> Result<()> {
    for ranks in [2, 3, 6, 7] {
        Job::new().pretend_hosts(Hosts::RoundRobin(2)).threads(ranks, |world| {
            let window = world.window(vec![0u8])?;
            let inbox = std::sync::Arc::downgrade(&window.origin().remote().client.inbox);
            let last = (world.rank() == ranks / 2).then_some(window);
            world.barrier()?;
            assert!(inbox.strong_count() > 0);
            world.barrier()?;
            drop(last);
            while inbox.strong_count() > 0 {
                std::thread::yield_now();
            }
            world.barrier()
        })?;
    }
    Ok(())
}

/// Mutates good commands. A bad one must be refused, and never panic or write a bad `bool`.
#[test]
fn a_proxy_survives_any_bytes() -> Result<()> {
    let program = |world: &crate::Comm| {
        let (mut rng, mut refused) = (Rng::with_seed(1), 0);
        let op = listed::<bool, _>(&crate::Max).fingerprint.0;
        let on_rows = listed(&Fill { value: true }.rows(2));
        let rows = on_rows.parameters().to_vec();
        let mut words = Vec::new();
        Selection::blocks(1, 2, 2, 3)?.encode(&mut words);
        let selection = Vec::from_iter(words.into_iter().flat_map(u64::to_le_bytes));
        let run = |opcode, data| Command {
            first: 1,
            count: 2,
            ticket: 1,
            data,
            ..Command::of(opcode, op)
        };
        let mut good = Vec::new();
        for command in [
            run(Opcode::Put, &[1, 0]),
            Command { selection: &selection, ..run(Opcode::Reduce, &[0, 1]) },
            Command { selection: &selection, ..run(Opcode::Get, &[]) },
            Command { count: 1, ..run(Opcode::CompareAndSwap, &[1, 0]) },
            run(Opcode::Hold, &[]),
            run(Opcode::Release, &[]),
            run(Opcode::Parameters, &rows),
            Command { detail: on_rows.fingerprint.0, ..run(Opcode::Reduce, &[1, 1]) },
        ] {
            command.encode_without_data(&mut good);
            put_part(&mut good, command.data);
        }
        let wire = &MemoryWire::connect(2)[0];
        for round in 0..5000 {
            let window = world.window(vec![false; 8])?;
            let mut bytes = good.clone();
            for _ in 0..round % 4 {
                bytes[rng.usize(..good.len())] = [rng.u8(..), rng.u8(..26), 255][rng.usize(..3)];
            }
            bytes.truncate(if round % 8 == 7 { rng.usize(..good.len()) } else { good.len() });
            let (target, (order, inbox)) = (window.origin().own(), &mut Default::default());
            let (state, reply) = (window.origin().state(), &mut |_: Command<'_>| Ok(()));
            let context =
                &mut Context { state, target, order, inbox, origin: 1, peer: 1, wire, reply };
            // SAFETY: the proxy gets one context, whose target is of its state.
            let outcome = unsafe { Proxy::default().take(context, &bytes) };
            assert!(outcome.is_ok() || round % 4 != 0);
            refused += usize::from(outcome.is_err());
            // SAFETY: the window has 8 bytes, and no other thread.
            let bytes = unsafe { *target.start().unwrap().cast::<[u8; 8]>() };
            assert!(bytes.iter().all(|&byte| byte < 2));
        }
        Ok(refused)
    };
    assert!(threads(1, program)?[0] > 1000);
    Ok(())
}
