//! Two ops with the same text are never taken for one. `ui-tests` generates many more pairs.

use std::fmt::Debug;
use std::marker::PhantomData;

use reducible::{Error, Op, Real, Reducible, reduce_op};

use crate::routes::layouts;

/// Checks that each op gives its own result at a target, and that a collective refuses the pair.
#[track_caller]
fn told_apart<A: Reducible + PartialEq + Debug, B: Reducible + PartialEq + Debug>(
    (first, a): (impl Op<A>, [A; 3]),
    (second, b): (impl Op<B>, [B; 3]),
) {
    fn accumulated<T: Reducible>(
        world: &reducible::Comm,
        op: impl Op<T>,
        [held, sent, _]: [T; 3],
    ) -> reducible::Result<T> {
        let mut window = world.window(vec![held])?;
        window.fence(|epoch| epoch.accumulate(&[sent], 1 - world.rank(), 0, op))?;
        Ok(window.local()?[0])
    }

    for job in layouts() {
        let found = job.threads(2, |world| {
            Ok((accumulated(world, first, a)?, accumulated(world, second, b)?))
        });
        assert_eq!(found.unwrap(), [(a[2], b[2]); 2]);
    }
    for job in layouts() {
        let outcome = job.threads(2, |world| match world.rank() {
            0 => world.allreduce_one(a[0], first).map(drop),
            _ => world.allreduce_one(b[0], second).map(drop),
        });
        assert!(matches!(outcome, Err(Error::Mismatch(_))), "{outcome:?}");
    }
}

macro_rules! adding_in {
    ($module:ident, $work:ty) => {
        mod $module {
            type Work = $work;

            reducible::reduce_op! {
                pub op Add(a: f64, b: f64) { (a as Work + b as Work) as f64 }
            }
        }
    };
}

adding_in!(single, f32);
adding_in!(double, f64);
adding_in!(double_again, f64);

#[test]
fn an_alias_separates_ops() {
    told_apart((single::Add, [1.0, 1e-9, 1.0]), (double::Add, [1.0, 1e-9, 1.000000001]));
}

#[test]
fn the_same_op_in_two_places_is_one() {
    for job in layouts() {
        let found = job.threads(2, |world| {
            let mut window = world.window(vec![1.0])?;
            window.fence(|epoch| {
                epoch.accumulate(&[2.0], 1 - world.rank(), 0, double::Add)?;
                epoch.accumulate(&[4.0], 1 - world.rank(), 0, double_again::Add)
            })?;
            let mine = window.local()?[0];
            match world.rank() {
                0 => world.allreduce_one(mine, double::Add),
                _ => world.allreduce_one(mine, double_again::Add),
            }
        });
        assert_eq!(found.unwrap(), [14.0; 2]);
    }
}

#[test]
fn a_marker_separates_instances_of_a_generic_op() {
    #[derive(Clone, Copy, Debug, PartialEq, Reducible)]
    struct Rounded<T>(f64, PhantomData<T>);

    reduce_op! {
        op Add<T: Real>(mut a: Rounded<T>, b: Rounded<T>) {
            a.0 = (a.0 as T + b.0 as T) as f64;
            a
        }
    }
    told_apart(
        (Add, [1.0, 1e-9, 1.0].map(|x| Rounded::<f32>(x, PhantomData))),
        (Add, [1.0, 1e-9, 1.000000001].map(|x| Rounded::<f64>(x, PhantomData))),
    );
}

#[test]
fn one_entry_of_a_long_table_separates_ops() {
    macro_rules! looking_up {
        ($entry:literal) => {{
            #[allow(clippy::large_const_arrays)]
            const TABLE: [u64; 4096] = {
                let mut table = [0; 4096];
                table[1001] = $entry;
                table
            };
            reduce_op! { op Look(a: u64, b: u64) { a + TABLE[b as usize % 4096] } }
            (Look, [10, 1001, 10 + $entry])
        }};
    }
    told_apart(looking_up!(1), looking_up!(2));
}
