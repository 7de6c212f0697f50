//! Topologies: communicators whose ranks have neighbours.

mod cartesian;
mod dims;
mod graph;
mod neighborhood;

pub use cartesian::Cartesian;
pub use dims::dims_create;
pub use graph::Graph;
pub use neighborhood::Neighborhood;

/// Implements `dup`, `idup` and `Deref` for a type that has a `neighborhood` field and is cheap to
/// clone.
macro_rules! topology {
    ($Type:ident) => {
        impl $Type {
            /// As [`Comm::dup`](crate::Comm::dup), with the topology.
            #[track_caller]
            pub fn dup(&self) -> $crate::Result<Self> {
                let call = $crate::check::Call::bare("dup");
                let context = self.agree_on_context(call, $crate::check::Signature::NONE)?;
                Ok(Self { neighborhood: self.neighborhood.in_context(context), ..self.clone() })
            }

            /// As [`Comm::idup`](crate::Comm::idup), with the topology.
            #[track_caller]
            pub fn idup(&self) -> $crate::Result<$crate::Duplicating<Self>> {
                let this = self.clone();
                self.duplicating(move |context| Self {
                    neighborhood: this.neighborhood.in_context(context),
                    ..this
                })
            }
        }

        impl std::ops::Deref for $Type {
            type Target = Neighborhood;

            fn deref(&self) -> &Neighborhood {
                &self.neighborhood
            }
        }
    };
}
use topology;
