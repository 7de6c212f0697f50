//! The prover against an oracle and against z3, on generated ops.

mod compiled;
mod generate;
mod limits;
mod oracle;
mod real_types;
mod soundness;
mod traps;
mod z3;

use crate::op::{ir, lower};

fn parse(items: &str) -> ir::Block {
    let source =
        crate::op::parse(format!("reducible; {items}").parse().expect(items)).expect(items);
    let (block, errors) = lower::block(source.items);
    assert!(errors.is_empty(), "{errors:?} in {items}");
    block
}

/// The seeds of the ops to generate. The environment variable may give a count, or `FIRST..END`.
fn seeds(variable: &str, count: u64) -> std::ops::Range<u64> {
    let Ok(text) = std::env::var(variable) else { return 0..count };
    let (first, end) = text.split_once("..").unwrap_or(("0", &text));
    first.parse().expect(variable)..end.parse().expect(variable)
}
