//! Ops that keep a whole operand: minloc, maxloc, `choose`, and the extremes of enums.

use std::cmp::Ordering::{self, Greater, Less};

use fastrand::Rng;
use reducible::*;

use crate::harness::{check_all, check_case};
use crate::random::{Float, Random, structs, zip};

/// Keeps the earlier operand unless it ranks after the later one.
fn first<T: Copy>(rank: impl Fn(T, T) -> Ordering) -> impl Fn(T, T) -> T {
    move |a, b| if rank(a, b).is_le() { a } else { b }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Reducible)]
#[repr(i16)]
enum Status {
    Fine = 3,
    Failed = 900,
    Unknown = -7,
}

impl Random for Status {
    fn random(rng: &mut Rng) -> Self {
        [Self::Fine, Self::Failed, Self::Unknown][rng.usize(..3)]
    }
}

structs! {
    #[reduce(choose(max(votes), min(rank)))]
    struct Ballot { votes: u8, rank: i8, payload: [f64; 2] }

    #[reduce(choose(min(time), max(status)))]
    struct Event { status: Status, time: f32 }

    #[reduce(choose(max(score)))]
    struct Best { score: bool, path: [Loc<u8, u32>; 40] }

    struct Summary {
        #[reduce(fieldwise)] event: Event,
        #[reduce(min_loc)] nearest: Loc<f64, u16>,
        #[reduce(max)] worst: Status,
    }
}

macro_rules! located {
    (floats { $($float:ty, $index:ty;)* } others { $($value:ty, $other_index:ty;)* }) => {
        $(
            let by = |better| first(move |a: Loc<$float, $index>, b| {
                a.value.rank(b.value, better).then(a.index.cmp(&b.index))
            });
            check_all(MinLoc, by(Less));
            check_all(MaxLoc, by(Greater));
        )*
        $(
            let key = |it: Loc<$value, $other_index>| (it.value, it.index);
            check_all(MinLoc, first(|a, b| key(a).cmp(&key(b))));
            check_all(MaxLoc, first(|a, b| (key(b).0, a.index).cmp(&(key(a).0, b.index))));
        )*
    };
}

#[test]
fn minloc_and_maxloc_take_any_value_and_index() {
    located! {
        floats { f64, i32; f32, usize; Quad, u8; }
        others {
            i16, i32; u32, u32; u64, i64; i128, u128;
            bool, [u8; 2]; [i8; 3], u16; Status, Status;
        }
    }
    let least = first(|a: Loc<u8, u32>, b| (a.value, a.index).cmp(&(b.value, b.index)));
    check_all(MinLoc, |a: [_; 3], b| zip(a, b, &least));
}

#[test]
fn a_tie_goes_to_the_lower_index_and_nans_tie() {
    for (value, other) in [(2.0, 2.0), (f64::NAN, -f64::NAN), (-f64::NAN, f64::NAN)] {
        let (low, high) = (Loc { value, index: 1 }, Loc { value: other, index: 2 });
        for (a, b) in [(low, high), (high, low)] {
            check_case(MinLoc, a, b, low);
            check_case(MaxLoc, a, b, low);
        }
    }
}

#[test]
fn enums_are_ordered_by_discriminant() {
    check_all(Min, <Status as Ord>::min);
    check_all(Max, <Status as Ord>::max);
    assert_eq!((Min::identity(), Max::identity()), (Some(Status::Failed), Some(Status::Unknown)));

    #[derive(Clone, Copy, Debug, PartialEq, Reducible)]
    #[repr(u128)]
    enum Wide {
        Low = 1,
        High = u128::MAX,
    }
    check_case(Max, Wide::Low, Wide::High, Wide::High);
}

fn first_event(a: Event, b: Event) -> Event {
    first(|a: Event, b| a.time.rank(b.time, Less).then(b.status.cmp(&a.status)))(a, b)
}

#[test]
fn choose_keeps_the_whole_winner() {
    check_all(Fieldwise, first(|a: Ballot, b| b.votes.cmp(&a.votes).then(a.rank.cmp(&b.rank))));
    check_all(Fieldwise, first_event);
    check_all(Fieldwise, first(|a: Best, b| b.score.cmp(&a.score)));
}

#[test]
fn choices_nest_in_structs() {
    let nearest =
        first(|a: Loc<f64, u16>, b| a.value.rank(b.value, Less).then(a.index.cmp(&b.index)));
    check_all(Fieldwise, |a: Summary, b| Summary {
        event: first_event(a.event, b.event),
        nearest: nearest(a.nearest, b.nearest),
        worst: a.worst.max(b.worst),
    });
}

#[test]
fn a_payload_costs_commutativity_and_the_identity() {
    let laws = Laws { associative: Law::Exact, commutative: Law::Unclaimed };
    assert_eq!(<Fieldwise as Op<Ballot>>::LAWS, laws);
    assert_eq!(Fieldwise::identity(), None::<Ballot>);
    assert_eq!(<Fieldwise as Op<Event>>::LAWS, Laws::EXACT);
    assert_eq!(Fieldwise::identity(), Some(Event { status: Status::Unknown, time: f32::INFINITY }));
}

#[test]
fn a_generic_tuple_struct_names_keys_by_position() {
    #[derive(Clone, Copy, Debug, PartialEq, Reducible)]
    #[reduce(choose(min(1)))]
    struct Cheapest<P, C>(P, C);

    check_case(Fieldwise, Cheapest(true, 5u8), Cheapest(false, 4), Cheapest(false, 4));
    check_case(Fieldwise, Cheapest(1u8, 0.0), Cheapest(2, -0.0), Cheapest(2, -0.0));
}
