//! How a job on several hosts is laid out, fails and ends.

use reducible::{Comm, Error, Hosts, Job, Result, Sum};

const LAYOUTS: [Hosts; 3] = [Hosts::Blocks(2), Hosts::RoundRobin(2), Hosts::Blocks(9)];

fn errors(program: fn(&Comm) -> Result<()>) -> [Error; 3] {
    LAYOUTS.map(|hosts| Job::new().pretend_hosts(hosts).threads(5, program).unwrap_err())
}

#[test]
fn ranks_are_placed_as_asked() {
    let lowest_on_host = |hosts| {
        let lowest =
            |world: &Comm| world.split_by_host(0)?.allreduce_one(world.rank(), reducible::Min);
        Job::new().pretend_hosts(hosts).threads(5, lowest).unwrap()
    };
    assert_eq!(LAYOUTS.map(lowest_on_host), [[0, 0, 0, 3, 3], [0, 1, 0, 1, 0], [0, 1, 2, 3, 4]]);
    let none = Job::new().pretend_hosts(Hosts::Blocks(0)).threads(2, |_| Ok(()));
    assert!(matches!(none, Err(Error::InvalidArgument(_))));
}

#[test]
fn the_first_cause_ends_every_host() {
    for error in
        errors(|world| if world.rank() == 3 { Err("no mesh".into()) } else { world.barrier() })
    {
        assert!(matches!(&error, Error::User(_)) && error.to_string() == "no mesh", "{error}");
    }
}

#[test]
fn a_failure_takes_back_long_messages() {
    for error in errors(|world| {
        if world.rank() == 4 {
            world.probe(1, 0)?;
            return Err("no room".into());
        }
        world.send(&vec![0u8; 1 << 20], 4, 0)
    }) {
        assert_eq!(error.to_string(), "no room");
    }
}

#[test]
fn a_mismatch_is_found_between_hosts() {
    for error in
        errors(|world| world.allreduce_in_place(&mut vec![0.0; 100_000 + world.rank() / 3], Sum))
    {
        assert!(matches!(error, Error::Mismatch(_)), "{error}");
    }
}

#[test]
fn a_message_never_received_is_found_between_hosts() {
    for error in errors(|world| if world.rank() == 0 { world.send(&[1], 3, 9) } else { Ok(()) }) {
        assert!(
            matches!(&error, Error::Unfinished(_)) && error.to_string().contains("tag 9"),
            "{error}"
        );
    }
}

#[test]
fn a_deadlock_has_the_report_that_one_host_gives() {
    let programs: [fn(&Comm) -> Result<()>; 6] = [
        |world| world.recv(&mut [0], (world.rank() + 1) % world.size(), 0).map(drop),
        |world| {
            match world.rank() {
                0 => world.send(&[1], 3, 1),
                3 => world.recv(&mut [0], 0, 2).map(drop),
                _ => Ok(()),
            }
            .and_then(|()| world.recv(&mut [0], 0, 3).map(drop))
        },
        |world| world.send(&vec![0u8; 1 << 20], (world.rank() + 3) % world.size(), 0),
        |world| world.ssend(&[0], (world.rank() + 3) % world.size(), 0),
        |world| world.reduce_in_place(&mut [0], Sum, 0).and_then(|()| world.probe(0, 0).map(drop)),
        |world| {
            let mut window = world.window(vec![0u8])?;
            window.start(&[(world.rank() + 3) % world.size()], |epoch| {
                epoch.put(&[1], (world.rank() + 3) % world.size(), 0)
            })
        },
    ];
    std::thread::scope(|scope| {
        for program in programs {
            scope.spawn(move || {
                let expected = reducible::threads(5, program).unwrap_err();
                assert!(matches!(expected, Error::Deadlock(_)), "{expected}");
                errors(program)
                    .iter()
                    .for_each(|error| assert_eq!(error.to_string(), expected.to_string()));
            });
        }
    });
}

#[test]
fn a_long_message_never_received_is_found_between_hosts() {
    let long = vec![0u8; 1 << 20];
    let program = |world: &Comm| if world.rank() == 0 { world.send(&long, 1, 9) } else { Ok(()) };
    let error = Job::new().pretend_hosts(Hosts::Blocks(2)).threads(2, program).unwrap_err();
    assert!(matches!(error, Error::Deadlock(_)) && error.to_string().contains("tag 9"), "{error}");
}

#[test]
fn a_slow_rank_is_no_deadlock() -> Result<()> {
    let program = |world: &Comm| {
        for late in [0, 3, 4] {
            if world.rank() == late {
                std::thread::sleep(std::time::Duration::from_millis(450));
            }
            assert_eq!(world.allreduce_one(1, Sum)?, 5);
        }
        Ok(())
    };
    Job::new().pretend_hosts(LAYOUTS[0]).threads(5, program).map(drop)
}

#[test]
fn a_communicator_that_one_rank_can_not_make_is_made_on_none() -> Result<()> {
    let program = |world: &Comm| {
        let (is_wrong, half) = (world.rank() == 3, world.split(world.rank() % 2, 0)?);
        let (neighbour, group) = if is_wrong { (9, world.group()) } else { (0, half.group()) };
        let refusals = [
            world.cartesian(&[5 + neighbour], &[false]).map(drop),
            world.graph(&[(world.rank(), neighbour)]).map(drop),
            world.graph_adjacent(&[], &[neighbour][..is_wrong.into()]).map(drop),
        ];
        assert!(refusals.iter().all(|refusal| matches!(refusal, Err(Error::InvalidArgument(_)))));
        assert_eq!(half.create(&group).is_err(), world.rank() % 2 == 1);
        world.barrier()
    };
    Job::new().pretend_hosts(LAYOUTS[0]).threads(5, program).map(drop)
}
