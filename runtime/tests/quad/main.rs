//! `Quad` against independent oracles. `QUAD_OPERANDS` sets the number of random operands.

#[cfg(all(target_arch = "x86_64", target_os = "linux", target_env = "gnu"))]
mod libgcc;
mod like_f64;
mod operands;
mod slices;
