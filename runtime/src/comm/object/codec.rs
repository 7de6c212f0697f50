//! An object as bytes: the length of a heading, the heading, and the value.
//!
//! Both are MessagePack, with fields by name. It describes itself, which serde's `flatten`, `tag`,
//! `untagged` and `skip_serializing_if` need.

use std::any::type_name;
use std::fmt;
use std::panic::Location;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::nested_options;
use crate::check::{Call, without_paths};
use crate::error::error;
use crate::{Counts, Error, Reducible, Result};

/// The element of an object's message, so that no other receive takes one for data.
#[derive(Clone, Copy, Default, Reducible)]
#[repr(transparent)]
pub(super) struct ObjectBytes(pub u8);

/// A call, its file, its line and its type; and why it has no object to give, if it has none.
type Heading<'a> = (&'a str, &'a str, u32, &'a str, Option<&'a str>);

/// MessagePack's byte for `None` and for `()`.
const NIL: u8 = 0xc0;
/// Most headings and short objects fit without growing the vector.
const FIRST_CAPACITY: usize = 256;

// Both reuse the vector's memory, and compile to nothing.
pub(super) fn wrap(bytes: Vec<u8>) -> Vec<ObjectBytes> {
    bytes.into_iter().map(ObjectBytes).collect()
}

pub(super) fn unwrap(bytes: Vec<ObjectBytes>) -> Vec<u8> {
    bytes.into_iter().map(|byte| byte.0).collect()
}

/// A call on objects of one type.
#[derive(Clone, Copy)]
pub(super) struct ObjectCall<'a> {
    pub name: &'a str,
    file: &'a str,
    line: u32,
    object: &'a str,
}

impl ObjectCall<'static> {
    #[track_caller]
    pub fn of<T: ?Sized>(name: &'static str) -> (Self, Call) {
        let at = Location::caller();
        let this = Self { name, file: at.file(), line: at.line(), object: type_name::<T>() };
        (this, Call::moving::<ObjectBytes>(name))
    }
}

impl ObjectCall<'_> {
    /// The bytes of one object for a message.
    pub fn encode<T: Serialize + ?Sized>(&self, value: &T) -> Result<Vec<ObjectBytes>> {
        let mut bytes = Vec::with_capacity(FIRST_CAPACITY);
        self.append(&mut bytes, value).map(|()| wrap(bytes))
    }

    /// The bytes of some objects for a collective, which must go ahead even if one can't be encoded. Its
    /// receiver then gets the cause in its place, and the first such error comes back too.
    pub fn encode_all<'v, T: Serialize + ?Sized + 'v>(
        &self,
        values: impl IntoIterator<Item = Result<&'v T>>,
    ) -> (Vec<ObjectBytes>, Counts, Result<()>) {
        let (mut bytes, mut outcome) = (Vec::with_capacity(FIRST_CAPACITY), Ok(()));
        let lens = Vec::from_iter(values.into_iter().map(|value| {
            let start = bytes.len();
            if let Err(error) = value.and_then(|value| self.append(&mut bytes, value)) {
                bytes.truncate(start);
                self.append_heading(&mut bytes, Some(&error.to_string()));
                outcome = std::mem::replace(&mut outcome, Ok(())).and(Err(error));
            }
            bytes.len() - start
        }));
        (wrap(bytes), Counts::new(lens), outcome)
    }

    fn append_heading(&self, bytes: &mut Vec<u8>, failure: Option<&str>) {
        let heading: Heading<'_> = (self.name, self.file, self.line, self.object, failure);
        bytes.extend([0; size_of::<u32>()]);
        let start = bytes.len();
        rmp_serde::encode::write(bytes, &heading).expect("a vector takes text and numbers");
        let len = (bytes.len() - start) as u32;
        bytes[start - size_of::<u32>()..start].copy_from_slice(&len.to_le_bytes());
    }

    fn append<T: Serialize + ?Sized>(&self, bytes: &mut Vec<u8>, value: &T) -> Result<()> {
        self.append_heading(bytes, None);
        let start = bytes.len();
        let encoded = rmp_serde::encode::write_named(bytes, value).and_then(|()| {
            if bytes[start..].contains(&NIL) { nested_options::refuse(value) } else { Ok(()) }
        });
        encoded.map_err(|cause| error!(InvalidArgument, "{self}: can't serialise it: {cause}"))
    }

    /// The object in `bytes`, which came from rank `from`. Lengths in them are checked against what is
    /// there, so the memory that it takes grows only with the bytes.
    pub fn decode<T: DeserializeOwned>(&self, bytes: &[u8], from: usize) -> Result<T> {
        let ((name, file, line, object, failure), value) = split(bytes)
            .ok_or_else(|| error!(WrongMessage, "{self}: the message holds no object"))?;
        if let Some(failure) = failure {
            return Err(error!(
                WrongMessage,
                "{self}: rank {from} has no object to give: {failure}"
            ));
        }
        let refuse = |problem: fmt::Arguments<'_>| -> Error {
            let theirs = ObjectCall { name, file, line, object };
            error!(
                WrongMessage,
                "{problem}:\n  rank {from} called {theirs}\n  this rank called {self}"
            )
        };
        if object != self.object && !words(object).eq(words(self.object)) {
            return Err(refuse(format_args!("an object is of another type than its receiver's")));
        }
        rmp_serde::from_slice(value)
            .map_err(|cause| refuse(format_args!("an object can't be deserialised ({cause})")))
    }
}

fn split(bytes: &[u8]) -> Option<(Heading<'_>, &[u8])> {
    let (len, rest) = bytes.split_first_chunk()?;
    let (heading, value) = rest.split_at_checked(u32::from_le_bytes(*len) as usize)?;
    Some((rmp_serde::from_slice(heading).ok()?, value))
}

/// What two names of one type have in common. Paths differ between programs, and a borrowed or boxed form
/// is received as an owned one.
fn words(name: &str) -> impl Iterator<Item = &str> {
    let in_path = |c: char| c.is_alphanumeric() || "_:'".contains(c);
    let pieces = name.split_inclusive(move |c| !in_path(c)).flat_map(move |piece| {
        let (path, mark) = piece.split_at(piece.trim_end_matches(|c| !in_path(c)).len());
        [path.rsplit("::").next().unwrap_or(path), mark]
    });
    pieces.filter_map(|word| match word {
        "" | " " | "&" | "<" | ">" | "]" | "mut" | "'_" | "Box" | "Cow" | "Rc" | "Arc" => None,
        "[" => Some("Vec"),
        "str" => Some("String"),
        "Path" => Some("PathBuf"),
        word => Some(word),
    })
}

impl fmt::Display for ObjectCall<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { name, file, line, object } = self;
        write!(f, "{name} of {} at {file}:{line}", without_paths(object))
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;

    type Table = BTreeMap<String, Vec<(u64, Option<String>)>>;

    #[test]
    fn damaged_bytes_give_a_value_or_an_error() {
        let call = ObjectCall::of::<Table>("recv_object").0;
        let table = Table::from([("key".into(), vec![(1 << 40, Some("text".into())), (2, None)])]);
        let good = unwrap(call.encode(&table).unwrap());
        assert_eq!(call.decode::<Table>(&good, 0).unwrap(), table);
        assert!((0..good.len()).all(|len| call.decode::<Table>(&good[..len], 0).is_err()));

        // These start a string, bytes, a list and a map, here of 2^32 - 1 items.
        for marker in [0xdb, 0xc6, 0xdd, 0xdf] {
            for at in good.len() - split(&good).unwrap().1.len()..good.len() {
                let bad = [&good[..at], &[marker, 0xff, 0xff, 0xff, 0xff]].concat();
                let text = call.decode::<Table>(&bad, 3).unwrap_err().to_string();
                assert!(text.contains("rank 3 called recv_object of BTreeMap<"), "{text}");
            }
        }
    }
}
