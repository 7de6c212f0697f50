//! `Quad` against independent oracles. `QUAD_OPERANDS` sets the number of random operands.

#[cfg(all(target_arch = "x86_64", target_os = "linux", target_env = "gnu"))]
mod c;
#[cfg(all(target_arch = "x86_64", target_os = "linux", target_env = "gnu"))]
mod libgcc;
mod like_f64;
#[cfg(all(target_arch = "x86_64", target_os = "linux", target_env = "gnu"))]
mod mpfr;
mod operands;
mod slices;
mod stored;
