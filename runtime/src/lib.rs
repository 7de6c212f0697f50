#![doc = include_str!("overview.md")]
#![warn(missing_docs)]

// Lets the macros' `::reducible` paths resolve inside this crate.
extern crate self as reducible;

mod element;
pub use element::{Loc, Reducible};
pub use num_complex::Complex;
#[doc = include_str!("element/derive.md")]
pub use reducible_macros::Reducible;

pub use element::Quad;
pub use element::quad::ParseQuadError;

mod op;
pub use op::{BitAnd, BitOr, BitXor, LogicalAnd, LogicalOr, LogicalXor};
pub use op::{Fieldwise, Max, MaxLoc, Min, MinLoc, NoOp, Ordered, Product, Replace, Sum, Tree};
pub use op::{Law, Laws, Op, Rows, dot, fold};

#[cfg(feature = "bytemuck")]
pub use op::lang::recast;
pub use op::lang::{Fractional, Integer, Number, Real, Scalar, Transcendental};
pub use op::library as ops;
pub use op::proof::{Draw, LawFailure, LawTest, assert_laws};

mod error;
pub use error::{Error, Report, Result};

mod transport;

mod buffer;
pub use buffer::{Buffer, BufferMut, Lent, Owned, SharedVec};
pub use buffer::{Data, DataMut, OwnedData, OwnedDataMut, Selection, View};

mod check;

mod p2p;
pub use p2p::{Status, Traffic};

mod progress;

mod request;
pub use request::{Cancellation, Mapped, Message, Persistent, Request, Scope, Started, Wait, kind};
pub use request::{Partition, PartitionedReceive, PartitionedSend};

mod collective;
pub use collective::{Counts, Root};

mod window;
pub use window::HostTable;
pub use window::{Epoch, Fence, Local, LocalMut, Lock, Pending, Place, Region, TargetRank, Window};

mod comm;
#[cfg(feature = "serde")]
pub use comm::ObjectRequest;
pub use comm::{Any, Destination, Source, Tag, TagPattern};
pub use comm::{Cartesian, Graph, Neighborhood, dims_create};
pub use comm::{Comm, Messenger, Operands, Threaded, reduce_local};
pub use comm::{Duplicating, Folding, Group, Intercomm, Likeness};

mod forest;
pub use forest::{
    PendingFetch, PendingUpdate, PersistentFetch, PersistentUpdate, Route, StarForest,
};

mod launch;
pub use launch::embedding as mpi;
pub use launch::{Hosts, Job, run, threads};

/// What the macros' expansions name. Not part of the public interface.
#[doc(hidden)]
pub mod __private {
    pub use crate::element::quad::{
        literal as quad_literal, slices::Column as QuadColumn, slices::Form as QuadForm,
    };
    pub use crate::element::{ElementsMustNotImplementDeref, FieldVisitor, Level};
    pub use crate::element::{End, KeyVisitor, Outcome};

    pub use crate::element::{Field, Fingerprint, Kind, Leaf, NoElement, OwnType, Plain, Shape};
    pub use crate::op::derive_checks::*;
    pub use crate::op::proof::facts as proof;
    pub use crate::op::vector::has_vector_code;
    pub use crate::op::{ByRules, Choose, Each, KeepsMeaning, Keys, OpValue, RowOp};
    pub use crate::op::{Lanes, PartVisitor, Parts, Plan};

    pub use reducible_macros::reduce_op_in;
    pub mod lang {
        pub use crate::op::lang::*;
    }
}
