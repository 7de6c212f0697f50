//! The programs of the book's tutorial, and of its page on testing.

macro_rules! programs {
    ($($name:ident),*) => {$(
        mod $name {
            include!(concat!("../../book/programs/", stringify!($name), ".rs"));

            #[test]
            fn passes_its_own_checks() {
                main().unwrap();
            }
        }
    )*};
}

programs!(pi, summary, own_op, overlap);

mod poisson {
    include!("../../book/programs/poisson.rs");

    #[test]
    fn passes_its_own_checks() {
        main().unwrap();
    }

    /// Of 13 ranks the last has a short slab, and of 14 the last has no rows.
    #[test]
    fn any_number_of_ranks_prints_the_line_in_the_tutorial() -> Result<()> {
        let tutorial = include_str!("../../book/src/tutorial.md");
        for ranks in [1, 2, 3, 7, 13, 14] {
            for report in reducible::threads(ranks, poisson)? {
                assert!(tutorial.lines().any(|line| line == report), "{ranks} ranks: {report}");
            }
        }
        Ok(())
    }
}

// ANCHOR: function
use reducible::{Comm, Result, Sum};

/// The mean of all ranks' values.
fn mean(world: &Comm, values: &[f64]) -> Result<f64> {
    let [total, count] = world.allreduce_one([values.iter().sum(), values.len() as f64], Sum)?;
    Ok(total / count)
}

#[test]
fn the_mean_is_the_same_on_any_number_of_ranks() -> Result<()> {
    let values: Vec<f64> = (1..=12).map(f64::from).collect();
    for ranks in 1..=13 {
        let means = reducible::threads(ranks, |world| {
            let share = |rank| values.len() * rank / ranks;
            mean(world, &values[share(world.rank())..share(world.rank() + 1)])
        })?;
        assert_eq!(means, vec![6.5; ranks]);
    }
    Ok(())
}
// ANCHOR_END: function

// ANCHOR: modes
use reducible::{Any, Job};

/// Rank 0 adds up a number from each other rank, in whatever order they come.
fn collect(world: &Comm) -> Result<usize> {
    let mut total = [0];
    if world.rank() == 0 {
        for _ in 1..world.size() {
            world.recv_reduce(&mut total, Any, 0, Sum)?;
        }
    } else {
        world.send(&[world.rank()], 0, 0)?;
    }
    Ok(total[0])
}

#[test]
fn collecting_needs_no_buffering_and_no_order() -> Result<()> {
    for seed in 0..20 {
        let totals = Job::new().synchronous_sends().shuffled(seed).threads(5, collect)?;
        assert_eq!(totals[0], 10);
    }
    Ok(())
}
// ANCHOR_END: modes

// ANCHOR: errors
#[test]
fn a_missing_message_is_a_deadlock() {
    let outcome = reducible::threads(2, |world| world.recv_one::<f64>(Any, 0));
    assert!(matches!(outcome, Err(reducible::Error::Deadlock(_))));
}
// ANCHOR_END: errors
