//! The elementary functions.
//!
//! Each reduces its operand with a table, sums a short polynomial in fixed point, and rounds once.
//! The unrounded result is good to about 2^-122, or 0.002 of the last place. All of it is integer
//! arithmetic or the correctly rounded `sqrt`, so every host gives the same bits.

mod arctangent;
mod degrees;
mod exponential;
mod extended;
mod fixed;
mod hyperbolic;
mod logarithm;
mod power;
mod sine;
#[rustfmt::skip]
mod tables;
