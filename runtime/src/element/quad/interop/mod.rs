//! Other crates' traits for `Quad`, each behind the feature of its name.

#[cfg(any(feature = "approx", feature = "nalgebra"))]
mod approx;
#[cfg(feature = "bytemuck")]
mod bytemuck;
#[cfg(feature = "f128")]
mod f128;
#[cfg(feature = "nalgebra")]
mod nalgebra;
#[cfg(feature = "ndarray")]
mod ndarray;
#[cfg(feature = "rand")]
mod rand;
#[cfg(feature = "serde")]
mod serde;
