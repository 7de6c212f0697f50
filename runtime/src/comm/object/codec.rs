//! An object as bytes: a heading that names the sender's call, and then the value.
//!
//! The value is MessagePack, with fields by name. It describes itself, which serde's `flatten`, `tag`,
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

/// A call's name, file and type, each after its length; its line; and whether a value follows. If none does,
/// the cause does. Only an error reads the first two, so they stay bytes until then.
struct Heading<'a> {
    texts: [&'a [u8]; 3],
    line: u32,
    has_value: bool,
}

impl<'a> Heading<'a> {
    #[inline]
    fn write(&self, bytes: &mut Vec<u8>) {
        for text in self.texts {
            bytes.extend((text.len() as u32).to_le_bytes());
            bytes.extend(text);
        }
        bytes.extend(self.line.to_le_bytes());
        bytes.push(self.has_value.into());
    }

    /// The heading at the start of `bytes`, and what follows it.
    #[inline]
    fn read(mut bytes: &'a [u8]) -> Option<(Self, &'a [u8])> {
        let number =
            |bytes: &mut &[u8]| Some(u32::from_le_bytes(*bytes.split_off(..4)?.first_chunk()?));
        let mut text = || number(&mut bytes).and_then(|len| bytes.split_off(..len as usize));
        let texts = [text()?, text()?, text()?];
        let (line, has_value) = (number(&mut bytes)?, *bytes.split_off_first()? != 0);
        Some((Self { texts, line, has_value }, bytes))
    }
}

/// MessagePack's byte for `None` and for `()`.
const NIL: u8 = 0xc0;
/// Most headings and short objects fit without growing the vector.
const FIRST_CAPACITY: usize = 256;

// Both reuse the vector's memory, and compile to nothing.
#[inline]
pub(super) fn wrap(bytes: Vec<u8>) -> Vec<ObjectBytes> {
    bytes.into_iter().map(ObjectBytes).collect()
}

#[inline]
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
                self.heading(false).write(&mut bytes);
                bytes.extend(error.to_string().bytes());
                outcome = std::mem::replace(&mut outcome, Ok(())).and(Err(error));
            }
            bytes.len() - start
        }));
        (wrap(bytes), Counts::new(lens), outcome)
    }

    #[inline]
    fn heading(&self, has_value: bool) -> Heading<'_> {
        let texts = [self.name, self.file, self.object].map(str::as_bytes);
        Heading { texts, line: self.line, has_value }
    }

    fn append<T: Serialize + ?Sized>(&self, bytes: &mut Vec<u8>, value: &T) -> Result<()> {
        self.heading(true).write(bytes);
        let start = bytes.len();
        let encoded = rmp_serde::encode::write_named(bytes, value).and_then(|()| {
            if bytes[start..].contains(&NIL) { nested_options::refuse(value) } else { Ok(()) }
        });
        encoded.map_err(|cause| error!(InvalidArgument, "{self}: can't serialise it: {cause}"))
    }

    /// The object in `bytes`, which came from rank `from`. Lengths in them are checked against what is
    /// there, so the memory that it takes grows only with the bytes.
    pub fn decode<T: DeserializeOwned>(&self, bytes: &[u8], from: usize) -> Result<T> {
        let (Heading { texts, line, has_value }, value) = Heading::read(bytes)
            .ok_or_else(|| error!(WrongMessage, "{self}: the message holds no object"))?;
        if !has_value {
            let cause = String::from_utf8_lossy(value);
            return Err(error!(WrongMessage, "{self}: rank {from} has no object to give: {cause}"));
        }
        let refuse = |problem: fmt::Arguments<'_>| -> Error {
            let [name, file, object] = &texts.map(String::from_utf8_lossy);
            let theirs = ObjectCall { name, file, line, object };
            error!(
                WrongMessage,
                "{problem}:\n  rank {from} called {theirs}\n  this rank called {self}"
            )
        };
        let [.., object] = texts;
        if object != self.object.as_bytes()
            && !words(&String::from_utf8_lossy(object)).eq(words(self.object))
        {
            return Err(refuse(format_args!("an object is of another type than its receiver's")));
        }
        rmp_serde::from_slice(value)
            .map_err(|cause| refuse(format_args!("an object can't be deserialised ({cause})")))
    }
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
            for at in good.len() - Heading::read(&good).unwrap().1.len()..good.len() {
                let bad = [&good[..at], &[marker, 0xff, 0xff, 0xff, 0xff]].concat();
                let text = call.decode::<Table>(&bad, 3).unwrap_err().to_string();
                assert!(text.contains("rank 3 called recv_object of BTreeMap<"), "{text}");
            }
        }
    }
}
