//! Times the exact sum and dot product against plain sequential loops, in nanoseconds a value.

use std::hint::black_box;
use std::time::Instant;

use reducible::ops::{ExactDot, ExactSum};

const LENGTHS: [usize; 7] = [1, 16, 255, 1024, 10_000, 1_000_000, 8_000_000];
const ROUNDS: usize = 9;
const VALUES_PER_ROUND: usize = 200_000;

type Source = fn(&mut fastrand::Rng, usize) -> f64;

const DATA: [(&str, Source); 5] = [
    ("one binade", |random, _| 1.0 + random.f64()),
    ("mixed signs", |random, _| random.f64() - 0.5),
    ("1e-150 to 1e150", |random, _| (random.f64() - 0.5) * 10f64.powi(random.i32(-150..150))),
    ("every exponent", |random, _| f64::from_bits(random.u64(..) & !(1 << 52))),
    // A smooth field that decays over many decades, with noise and masked cells.
    ("masked field", |random, cell| {
        let x = (cell % 4096) as f64 / 100.0;
        let masked = random.u8(..10) < 3;
        if masked { 0.0 } else { x.sin() * (-x).exp() * (1.0 + 0.01 * random.f64()) }
    }),
];

/// The median time of each side for one value. The sides take turns.
fn time<const N: usize>(length: usize, sides: [&dyn Fn() -> f64; N]) -> [f64; N] {
    let calls = (VALUES_PER_ROUND / length).clamp(1, 10_000);
    let mut times = [[0.0; ROUNDS]; N];
    for round in 0..ROUNDS {
        for (side, times) in sides.iter().zip(&mut times) {
            let start = Instant::now();
            for _ in 0..calls {
                black_box(side());
            }
            times[round] = start.elapsed().as_secs_f64() * 1e9 / (calls * length) as f64;
        }
    }
    times.map(|mut times| {
        times.sort_by(f64::total_cmp);
        times[ROUNDS / 2]
    })
}

fn main() {
    println!("| Data | Length | Plain sum | Exact sum | Ratio | Plain dot | Exact dot | Ratio |");
    println!("|---|---|---|---|---|---|---|---|");
    let random = &mut fastrand::Rng::with_seed(1);
    for (name, source) in DATA {
        let longest = LENGTHS[LENGTHS.len() - 1];
        let values: Vec<f64> = (0..=longest).map(|index| source(random, index)).collect();
        for length in LENGTHS {
            let (x, y) = (&values[1..=length], &values[..length]);
            let [sum, exact_sum, dot, exact_dot] = time(
                length,
                [
                    &|| black_box(x).iter().sum(),
                    &|| ExactSum::of(black_box(x)).value(),
                    &|| black_box(x).iter().zip(y).map(|(x, y)| x * y).sum(),
                    &|| ExactDot::of(black_box(x), y).value(),
                ],
            );
            println!(
                "| {name} | {length} | {sum:.2} | {exact_sum:.2} | {:.2} | {dot:.2} | {exact_dot:.2} | {:.2} |",
                exact_sum / sum,
                exact_dot / dot
            );
        }
    }
}
