//! Objects: values of any type that serde can serialise.

mod codec;
mod collectives;
mod messages;
mod nested_options;

pub use messages::ObjectRequest;
