//! Each body is compiled twice, as a helper and as ordinary Rust, and the two must agree.

use reducible::{Reducible, reduce_op};

#[derive(Clone, Copy, Debug, PartialEq, Reducible)]
struct Point {
    x: i32,
    y: i32,
}

#[derive(Clone, Copy, Debug, PartialEq, Reducible)]
struct Path(Point, [i32; 3]);

#[derive(Clone, Copy, Debug, PartialEq, Reducible)]
#[repr(i8)]
enum Turn {
    Left = -3,
    Straight = 0,
    Right = 5,
}

const LOW: i32 = -4;
const ORIGIN: Point = Point { x: 0, y: 0 };
const PRIMES: [i32; 5] = [2, 3, 5, 7, 11];

impl Point {
    const UNIT: Self = Self { x: 1, y: 1 };
}

macro_rules! same_as_rust {
    ($($name:ident($a:ident, $b:ident) -> $output:ty $body:block)*) => {$(
        #[test]
        #[allow(clippy::all)]
        fn $name() {
            reduce_op! { fn checked($a: i32, $b: i32) -> $output $body }
            fn plain($a: i32, $b: i32) -> $output $body
            for (a, b) in (-9..=9).flat_map(|a| (-9..=9).map(move |b| (a, b))) {
                assert_eq!(checked(a, b), plain(a, b), "on {a} and {b}");
            }
        }
    )*};
}

same_as_rust! {
    precedence(a, b) -> [i32; 4] {
        [a - b - 3 * -a, (a - (b - 3)) * 2 << 1 & 0xff ^ !b | 0b100, -a / 2 % 3, -(-1) - -a >> 1]
    }

    compound_assignment(a, b) -> i32 {
        let mut x = a;
        x += b; x *= 7; x -= 1; x <<= 3; x ^= b; x |= 2; x &= !8; x >>= 1; x /= 3; x %= 50;
        x
    }

    shadowing(a, b) -> i32 {
        let a = a + 1;
        let b = { let a = a * 2; a + b };
        let (a, b) = (b, a);
        a * 100 + b
    }

    destructuring(a, b) -> (i32, i32, i32, i32) {
        let whole @ Path(Point { x, y: up }, [first, .., last]) = Path(Point { x: a, y: b }, [b, 2, a]);
        let (.., one, _) = (0.5, true, 1, 2);
        let Path(Point { y, .. }, ..) = whole;
        (x + one, up - y, first, last + whole.1[1])
    }

    nested_places(a, b) -> Path {
        let mut path = Path(Point { y: a, ..Point::UNIT }, [b; 3]);
        path.0.x += ORIGIN.y + PRIMES[3];
        path.1[(path.1[0] & 1) as usize] *= 3;
        (path.1[0], _, path.1[2]) = (path.1[2] + 1, 9, path.1[0]);
        path
    }

    order_of_evaluation(a, b) -> (i32, i32, bool) {
        let mut x = a;
        x += { x *= 2; b };
        let y = x - { x += 1; x } * 2;
        let test = a > 0 && { x += 10; b > 0 } || { x += 100; a == b };
        (x, y, test)
    }

    matching(a, b) -> i32 {
        match (a, b) {
            (0, 0) => return 99,
            (LOW, y) | (y, LOW) => y,
            (x @ (1 | 3 | 5), ..0) if x + b > 0 => x,
            (..=LOW, 2..7) => -1,
            (6.., _) if b % 2 == 0 => -2,
            _ => if let [1, other] = [a, b] { other } else if a < b { -3 } else { -4 },
        }
    }

    enums(a, b) -> (Turn, bool, i64, u8) {
        let turn = if a < b { Turn::Left } else if a == b { Turn::Straight } else { Turn::Right };
        let back = match turn { Turn::Left => Turn::Right, Turn::Right | Turn::Straight => Turn::Left };
        (back, turn != Turn::Straight, turn as i64, turn as u8)
    }

    equality_of_aggregates(a, b) -> [bool; 2] {
        [[a, 1] == [b, 1], (a, b > 0, 2.0) != (1, true, 2.0)]
    }

    loops(a, b) -> i64 {
        let mut trace = 0;
        'rows: for i in (-2..=3).rev() {
            for j in (i..5).step_by(2) {
                if j == a { continue 'rows; }
                if i + j == b { continue; }
                if i * j == a + b { break; }
                if i == a && j == b { break 'rows; }
                if j > 3 && b == 9 { return -1; }
                trace = (trace * 7 + j as i64) % 1_000_003;
            }
        }
        for k in (0..10).step_by(4).rev() { trace = trace * 3 + k as i64; }
        for (p, q) in [(a, 1), (b, 2)] { trace = trace * 5 + (p * q) as i64; }
        for prime in PRIMES.into_iter().rev() { trace = trace * 2 + prime as i64; }
        trace
    }

    literals_with_no_context(a, b) -> (f32, i64, u64, u8, bool) {
        let (tenth, mut count) = (0.1, 0);
        for _ in 0..3 { count += 2; }
        let wide = 0xffff_ffff_ffff as u64 + (-1 as i64 as u64 >> 60);
        (tenth as f32 * a as f32 + 1. + 2f32, (count + 1) as i64 * b as i64, wide, b'a' + 2.9 as u8, 1 < 2)
    }

    a_block_that_never_ends_has_any_type(a, b) -> i32 {
        let x: i32 = if a > b { return 1; } else { a };
        return x * 2;
    }
}

#[test]
fn hygiene_is_kept_inside_a_macro() {
    macro_rules! scaled_sum {
        ($name:ident, $number:ty, $factor:expr) => {
            reduce_op! {
                op $name(a: $number, b: $number) { (a * $factor + b).min(<$number>::MAX - 1) }
            }
        };
    }
    scaled_sum!(Triple, u8, 1 + 2);
    assert_eq!(reducible::Op::combine(Triple, 5, 1), 16);
    assert_eq!(reducible::Op::combine(Triple, 85, 0), 254);
}

#[test]
fn a_macro_does_not_capture_its_callers_names() {
    macro_rules! doubled {
        ($name:ident($a:ident, $b:ident), $label:tt) => {
            reduce_op! {
                op $name($a: u8, $b: u8) {
                    let mut sum = $a + $a;
                    $label: for _ in 0..3 {
                        'inner: for _ in 0..2 {
                            sum += $b;
                            break $label;
                        }
                    }
                    sum
                }
            }
        };
    }
    doubled!(Plain(a, b), 'outer);
    doubled!(Clashing(a, sum), 'inner);
    assert_eq!(reducible::Op::combine(Plain, 10, 1), 21);
    assert_eq!(reducible::Op::combine(Clashing, 10, 1), 21);
}
