//! Call sites, and whether ranks agree.

pub(crate) mod agreement;
pub(crate) mod contexts;
pub(crate) mod site;

pub use agreement::{CallOrder, Signature};
pub(crate) use contexts::{check_agreed, check_minted};
pub use site::{Call, Site};
