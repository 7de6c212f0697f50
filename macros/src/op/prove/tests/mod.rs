//! The prover against brute force, on generated ops.

mod brute_force;
mod compiled;
mod generate;
mod limits;
mod program;
mod soundness;
mod traps;

use crate::op::{ir, lower, syntax};

fn parse(items: &str) -> ir::Block {
    let source: syntax::Source = syn::parse_str(&format!("reducible; {items}")).expect(items);
    let (block, errors) = lower::block(source.items);
    assert!(errors.is_empty(), "{errors:?} in {items}");
    block
}

/// How many ops to generate: `default`, unless the environment variable says otherwise.
fn count(variable: &str, default: u64) -> u64 {
    std::env::var(variable).map_or(default, |count| count.parse().expect(variable))
}
