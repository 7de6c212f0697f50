//! Tuples as elements, and `Tree`.

use reducible::{BitOr, Hosts, Job, Loc, Max, MinLoc, Op, Quad, Sum, Tree, reduce_op};

use crate::routes::check;

#[test]
fn built_in_ops_take_a_tuple_field_by_field() {
    let (one, two) = (Quad::from(1), Quad::from(2));
    check(Sum, &[(1u8, 0.5, one), (255, 2.0, one)], (0, 2.5, two));
    check(Max, &[(1u16, (true, [0i64, 9])), (0, (false, [4, 2]))], (1, (true, [4, 9])));
    check(BitOr, &[(1u8,), (2,)], (3,));
    let longest = (1u8, 1u16, 1u32, 1u64, 1i8, 1i16, 1i32, 1i64, 1f32, 1f64, 1usize, 1isize);
    check(Sum, &[longest; 2], (2, 2, 2, 2, 2, 2, 2, 2, 2.0, 2.0, 2, 2));
    check(Sum, &[(); 2], ());
    assert_eq!(Sum::identity(), Some((0u8, 0i64)));
}

#[test]
fn a_tuple_in_a_loc_compares_by_one_field_and_then_the_next() {
    let located = [(2u8, 0u64), (1, 9), (1, 8)].map(|value| Loc { value, index: 0u8 });
    check(MinLoc, &located, located[2]);
}

#[test]
fn tree_gives_one_grouping_on_every_layout() {
    fn mix(a: u64, b: u64) -> u64 {
        a.wrapping_mul(31).wrapping_add(b.wrapping_mul(17)) ^ 5
    }

    fn tree(values: &[u64]) -> u64 {
        match values.split_at(values.len().next_power_of_two() / 2) {
            ([], [only]) => *only,
            (left, right) => mix(tree(left), tree(right)),
        }
    }

    reduce_op! { op Mix(a: u64, b: u64) { (a * 31 + b * 17) ^ 5 } }
    for (size, len) in (1..=9).map(|size| (size, 3)).chain([(17, 1), (7, 40_000)]) {
        let values: Vec<u64> = (1..=size as u64).collect();
        let jobs =
            [Hosts::RoundRobin(2), Hosts::Blocks(3)].map(|hosts| Job::new().pretend_hosts(hosts));
        for job in jobs.into_iter().chain([Job::new()]) {
            job.threads(size, |world| {
                let (rank, mine) = (world.rank(), vec![values[world.rank()]; len]);
                let [mut all, mut at_root, mut prefix] = [(); 3].map(|()| vec![0; len]);
                world.allreduce(&mine, &mut all, Tree(Mix))?;
                world.reduce(&mine, &mut at_root, Tree(Mix), size - 1)?;
                world.scan(&mine, &mut prefix, Tree(Mix))?;
                assert!(all == vec![tree(&values); len] && (rank < size - 1 || at_root == all));
                assert!(prefix == vec![tree(&values[..=rank]); len]);
                Ok(())
            })
            .unwrap();
        }
    }
}

#[test]
fn the_best_split_goes_by_gain_and_then_by_feature() {
    reduce_op! {
        /// A gain, a feature and its threshold.
        #[laws(assume(associative))]
        op BestSplit(a: (f32, u32, f64), b: (f32, u32, f64)) {
            if (b.0, a.1).wins_max((a.0, b.1)) { b } else { a }
        }
    }
    let splits = [(0.5, 1, 1.0), (2.0, 7, 2.0), (2.0, 3, 3.0), (2.0, 5, 4.0), (1.0, 0, 5.0)];
    check(BestSplit, &splits, splits[2]);
}

#[test]
fn the_nearest_point_goes_by_squared_distance() {
    reduce_op! {
        fn squared_distance(p: [f64; 3], q: [f64; 3]) -> f64 {
            let mut sum = 0.0;
            for i in 0..3 { sum += (p[i] - q[i]) * (p[i] - q[i]); }
            sum
        }

        #[laws(associative)]
        op Nearest { to: [f64; 3] } (a: ([f64; 3], u32), b: ([f64; 3], u32)) {
            if squared_distance(b.0, to).wins_min(squared_distance(a.0, to)) { b } else { a }
        }
    }
    let points = [([0.0; 3], 0), ([3.0, 0.0, 4.0], 1), ([-1.0, 2.0, 2.0], 2), ([3.0, 0.0, 4.0], 3)];
    check(Nearest { to: [2.0, 0.0, 5.0] }, &points, points[1]);
    check(Nearest { to: [-1.0, 3.0, 1.0] }, &points, points[2]);
}
