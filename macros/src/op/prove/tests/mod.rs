//! The prover against brute force, on generated ops.

mod brute_force;
mod compiled;
mod generate;
mod limits;
mod program;
mod soundness;
mod traps;

use crate::op::{ir, lower};

fn parse(items: &str) -> ir::Block {
    let source =
        crate::op::parse(format!("reducible; {items}").parse().expect(items)).expect(items);
    let (block, errors) = lower::block(source.items);
    assert!(errors.is_empty(), "{errors:?} in {items}");
    block
}

/// How many ops to generate: `default`, unless the environment variable says otherwise.
fn count(variable: &str, default: u64) -> u64 {
    std::env::var(variable).map_or(default, |count| count.parse().expect(variable))
}
