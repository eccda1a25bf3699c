//! Values as bytes: numbers in 32 bits unless they are `u64`, little-endian, and lists after their length.

use crate::host::Exit;
use crate::job::Binding;
use mpi_core::control::Notice;
use std::ffi::OsString;
use std::os::unix::ffi::{OsStrExt, OsStringExt};

pub trait Wire: Sized {
    fn put(&self, bytes: &mut Vec<u8>);
    /// Takes a value from the front, if the bytes hold one.
    fn take(bytes: &mut &[u8]) -> Option<Self>;

    fn put_all(items: &[Self], bytes: &mut Vec<u8>) {
        items.iter().for_each(|item| item.put(bytes));
    }

    fn take_many(count: usize, bytes: &mut &[u8]) -> Option<Vec<Self>> {
        (0..count).map(|_| Self::take(bytes)).collect()
    }

    fn encode(&self) -> Vec<u8> {
        let mut bytes = Vec::new();
        self.put(&mut bytes);
        bytes
    }

    fn decode(mut bytes: &[u8]) -> Option<Self> {
        Self::take(&mut bytes).filter(|_| bytes.is_empty())
    }
}

/// Encodes an enum as a tag and then the variant's fields.
macro_rules! wire_enum {
    ($name:ty { $($tag:literal => $variant:ident $(($($field:ident),+))?),+ $(,)? }) => {
        impl Wire for $name {
            fn put(&self, bytes: &mut Vec<u8>) {
                match self {
                    $(Self::$variant $(($($field),+))? => {
                        bytes.push($tag);
                        $($($field.put(bytes);)+)?
                    })+
                }
            }

            fn take(bytes: &mut &[u8]) -> Option<Self> {
                match u8::take(bytes)? {
                    $($tag => {
                        $($(let $field = Wire::take(bytes)?;)+)?
                        Some(Self::$variant $(($($field),+))?)
                    })+
                    _ => None,
                }
            }
        }
    };
}

/// Encodes a struct as its fields.
macro_rules! wire_struct {
    ($name:ty { $($field:ident),+ }) => {
        impl Wire for $name {
            fn put(&self, bytes: &mut Vec<u8>) {
                $(self.$field.put(bytes);)+
            }

            fn take(bytes: &mut &[u8]) -> Option<Self> {
                Some(Self { $($field: Wire::take(bytes)?),+ })
            }
        }
    };
}

macro_rules! wire_numbers {
    ($($name:ty),+) => {$(
        impl Wire for $name {
            fn put(&self, bytes: &mut Vec<u8>) {
                bytes.extend((*self as u32).to_le_bytes());
            }

            fn take(bytes: &mut &[u8]) -> Option<Self> {
                Some(u32::from_le_bytes(bytes.split_off(..4)?.try_into().ok()?) as Self)
            }
        }
    )+};
}

pub(crate) use {wire_enum, wire_struct};

wire_numbers!(u32, i32, usize);
wire_enum!(Binding { 0 => Share, 1 => None });
wire_enum!(Exit { 0 => Status(status), 1 => Signal(number) });
wire_enum!(Notice {
    0 => Stopping(code),
    1 => Failing,
    2 => Aborting(code),
    3 => Terminate,
    4 => RankStopped(rank),
    5 => RankFailed(rank),
    6 => Unreachable(rank),
    7 => Finished,
    8 => ShowStatus,
});

impl Wire for u64 {
    fn put(&self, bytes: &mut Vec<u8>) {
        bytes.extend(self.to_le_bytes());
    }

    fn take(bytes: &mut &[u8]) -> Option<Self> {
        Some(Self::from_le_bytes(bytes.split_off(..8)?.try_into().ok()?))
    }
}

impl Wire for bool {
    fn put(&self, bytes: &mut Vec<u8>) {
        bytes.push((*self).into());
    }

    fn take(bytes: &mut &[u8]) -> Option<Self> {
        u8::take(bytes).map(|byte| byte != 0)
    }
}

impl Wire for u8 {
    fn put(&self, bytes: &mut Vec<u8>) {
        bytes.push(*self);
    }

    fn take(bytes: &mut &[u8]) -> Option<Self> {
        bytes.split_off_first().copied()
    }

    fn put_all(items: &[Self], bytes: &mut Vec<u8>) {
        bytes.extend_from_slice(items);
    }

    fn take_many(count: usize, bytes: &mut &[u8]) -> Option<Vec<Self>> {
        bytes.split_off(..count).map(<[u8]>::to_vec)
    }
}

fn put_list<T: Wire>(items: &[T], bytes: &mut Vec<u8>) {
    items.len().put(bytes);
    T::put_all(items, bytes);
}

impl<T: Wire> Wire for Vec<T> {
    fn put(&self, bytes: &mut Vec<u8>) {
        put_list(self, bytes);
    }

    fn take(bytes: &mut &[u8]) -> Option<Self> {
        T::take_many(usize::take(bytes)?, bytes)
    }
}

impl<T: Wire> Wire for Option<T> {
    fn put(&self, bytes: &mut Vec<u8>) {
        put_list(self.as_slice(), bytes);
    }

    fn take(bytes: &mut &[u8]) -> Option<Self> {
        Vec::take(bytes).map(|mut items| items.pop())
    }
}

impl<A: Wire, B: Wire> Wire for (A, B) {
    fn put(&self, bytes: &mut Vec<u8>) {
        self.0.put(bytes);
        self.1.put(bytes);
    }

    fn take(bytes: &mut &[u8]) -> Option<Self> {
        Some((A::take(bytes)?, B::take(bytes)?))
    }
}

impl Wire for OsString {
    fn put(&self, bytes: &mut Vec<u8>) {
        put_list(self.as_bytes(), bytes);
    }

    fn take(bytes: &mut &[u8]) -> Option<Self> {
        Vec::take(bytes).map(Self::from_vec)
    }
}

impl Wire for String {
    fn put(&self, bytes: &mut Vec<u8>) {
        put_list(self.as_bytes(), bytes);
    }

    fn take(bytes: &mut &[u8]) -> Option<Self> {
        Self::from_utf8(Vec::take(bytes)?).ok()
    }
}
