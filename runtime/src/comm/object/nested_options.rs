//! MessagePack writes `Some(None)` and `Some(())` as it writes `None`. A value that holds one is refused,
//! since it would arrive changed.

use rmp_serde::encode::Error;
use serde::ser::{self, Serialize, Serializer};

pub(super) fn refuse<T: Serialize + ?Sized>(value: &T) -> Result<(), Error> {
    value.serialize(Search { is_in_some: false })
}

/// Walks through a value, and writes nothing.
struct Search {
    is_in_some: bool,
}

macro_rules! leaves {
    ($($method:ident($($Argument:ty),*))*) => {$(
        fn $method(self, $(_: $Argument),*) -> Result<(), Error> {
            Ok(())
        }
    )*};
}

macro_rules! compounds {
    ($($Kind:ident $method:ident($($Argument:ty),*))*) => {$(
        type $Kind = Self;

        fn $method(self, $(_: $Argument),*) -> Result<Self, Error> {
            Ok(self)
        }
    )*};
}

type Name = &'static str;

impl Serializer for Search {
    type Ok = ();
    type Error = Error;

    leaves! {
        serialize_bool(bool) serialize_char(char) serialize_f32(f32) serialize_f64(f64)
        serialize_i8(i8) serialize_i16(i16) serialize_i32(i32) serialize_i64(i64) serialize_i128(i128)
        serialize_u8(u8) serialize_u16(u16) serialize_u32(u32) serialize_u64(u64) serialize_u128(u128)
        serialize_str(&str) serialize_bytes(&[u8])
        serialize_unit_struct(Name) serialize_unit_variant(Name, u32, Name)
    }

    compounds! {
        SerializeSeq serialize_seq(Option<usize>)
        SerializeMap serialize_map(Option<usize>)
        SerializeTuple serialize_tuple(usize)
        SerializeTupleStruct serialize_tuple_struct(Name, usize)
        SerializeTupleVariant serialize_tuple_variant(Name, u32, Name, usize)
        SerializeStruct serialize_struct(Name, usize)
        SerializeStructVariant serialize_struct_variant(Name, u32, Name, usize)
    }

    fn is_human_readable(&self) -> bool {
        false
    }

    fn serialize_none(self) -> Result<(), Error> {
        self.serialize_unit()
    }

    fn serialize_unit(self) -> Result<(), Error> {
        if !self.is_in_some {
            return Ok(());
        }
        Err(ser::Error::custom(
            "it holds `Some(None)` or `Some(())`, which would arrive as `None`; use an enum there",
        ))
    }

    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Result<(), Error> {
        value.serialize(Self { is_in_some: true })
    }

    fn serialize_newtype_struct<T: Serialize + ?Sized>(
        self,
        _: Name,
        value: &T,
    ) -> Result<(), Error> {
        value.serialize(self)
    }

    fn serialize_newtype_variant<T: Serialize + ?Sized>(
        self,
        _: Name,
        _: u32,
        _: Name,
        value: &T,
    ) -> Result<(), Error> {
        refuse(value)
    }
}

macro_rules! members {
    ($($Kind:ident: $($method:ident($($Key:ty)?)),+;)*) => {$(
        impl ser::$Kind for Search {
            type Ok = ();
            type Error = Error;

            $(fn $method<T: Serialize + ?Sized>(&mut self, $(_: $Key,)? value: &T) -> Result<(), Error> {
                refuse(value)
            })+

            fn end(self) -> Result<(), Error> {
                Ok(())
            }
        }
    )*};
}

members! {
    SerializeSeq: serialize_element();
    SerializeMap: serialize_key(), serialize_value();
    SerializeTuple: serialize_element();
    SerializeTupleStruct: serialize_field();
    SerializeTupleVariant: serialize_field();
    SerializeStruct: serialize_field(Name);
    SerializeStructVariant: serialize_field(Name);
}
