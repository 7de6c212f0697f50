//! Casts between quads and bytes.

use crate::Quad;

// SAFETY: all zeros is the number zero.
unsafe impl bytemuck::Zeroable for Quad {}

// SAFETY: a transparent or `repr(C)` wrapper of a `u128`, with no padding, in which any bits are a value.
unsafe impl bytemuck::Pod for Quad {}
