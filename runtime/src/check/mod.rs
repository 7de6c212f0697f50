//! Call sites, and whether ranks agree.

mod agreement;
mod contexts;
mod order;
mod site;

pub use agreement::Signature;
pub(crate) use agreement::{Expectation, is_collective};
pub(crate) use contexts::{Contexts, check_agreed, check_minted};
pub use order::Order;
pub(crate) use order::Orders;
#[cfg(feature = "serde")]
pub(crate) use site::without_paths;
pub use site::{Call, Site};
pub(crate) use site::{Description, SiteCache, Sites};
