//! Info objects (MPI 4.0, chapter 10).

use std::ffi::{CStr, CString, c_char, c_int};

use mpi_core::mpi::{Class, Error, Result};
use parking_lot::Mutex;

use crate::comm::COMMS;
use crate::export::{Out, count, functions, set_text, text};
use crate::handle::{Handle, Table};

pub const NULL: Handle = 0x1c00_0000;
const ENV: Handle = 0x5c00_0001;
const MAX_KEY: usize = 255;
const MAX_VALUE: usize = 1024;

type Pairs = Vec<(CString, CString)>;

static INFOS: Table<Mutex<Pairs>> = Table::new(NULL, Class::Info);

/// An argument that may be `MPI_INFO_NULL`.
pub fn get(info: Handle) -> Result<Pairs> {
    if info == NULL { Ok(Pairs::new()) } else { pairs(info) }
}

pub fn empty() -> Handle {
    create(Pairs::new())
}

fn create(pairs: Pairs) -> Handle {
    INFOS.insert(Mutex::new(pairs))
}

fn pairs(info: Handle) -> Result<Pairs> {
    if info == ENV { Ok(Pairs::new()) } else { Ok(INFOS.get(info)?.lock().clone()) }
}

fn position(pairs: &Pairs, key: &CStr) -> Result<Option<usize>> {
    if !(1..=MAX_KEY).contains(&key.count_bytes()) {
        return Err(Error::new(Class::InfoKey, format_args!("a key has from 1 to {MAX_KEY} bytes, unlike {key:?}")));
    }
    Ok(pairs.iter().position(|(known, _)| **known == *key))
}

/// Sets `flag`, and passes on the value if there is one.
fn look_up(info: Handle, key: &CStr, flag: Out<c_int>, take: impl FnOnce(&[u8]) -> Result<()>) -> Result<()> {
    let pairs = pairs(info)?;
    let index = position(&pairs, key)?;
    flag.set(index.is_some().into())?;
    index.map_or(Ok(()), |index| take(pairs[index].1.as_bytes()))
}

functions! {
    // No hint has any effect on a communicator, so none is kept.
    fn Comm_set_info(comm: Handle, info: Handle) on comm {
        COMMS.get(comm).and(get(info)).map(drop)
    }
    fn Comm_get_info(comm: Handle, info: Out<Handle>) on comm {
        COMMS.get(comm)?;
        info.set(empty())
    }
    fn Info_create(info: Out<Handle>) anytime {
        info.set(empty())
    }
    fn Info_dup(info: Handle, copy: Out<Handle>) anytime {
        copy.set(create(pairs(info)?))
    }
    fn Info_free(info: Out<Handle>) anytime {
        INFOS.remove(info.get()?)?;
        info.set(NULL)
    }
    fn Info_set(info: Handle, key: *const c_char, value: *const c_char) anytime {
        let (info, key, value) = (INFOS.get(info)?, text(key)?, text(value)?);
        if value.count_bytes() > MAX_VALUE {
            return Err(Error::new(Class::InfoValue, format_args!("the value of {key:?} has over {MAX_VALUE} bytes")));
        }
        let mut pairs = info.lock();
        match position(&pairs, key)? {
            Some(index) => pairs[index].1 = value.into(),
            None => pairs.push((key.into(), value.into())),
        }
        Ok(())
    }
    fn Info_delete(info: Handle, key: *const c_char) anytime {
        let (info, key) = (INFOS.get(info)?, text(key)?);
        let mut pairs = info.lock();
        let index = position(&pairs, key)?.ok_or_else(|| Error::new(Class::InfoNokey, format_args!("{key:?}")))?;
        pairs.remove(index);
        Ok(())
    }
    fn Info_get(info: Handle, key: *const c_char, length: c_int, value: *mut c_char, flag: Out<c_int>) anytime {
        look_up(info, text(key)?, flag, |found| set_text(value, count(length)? + 1, found).map(drop))
    }
    fn Info_get_valuelen(info: Handle, key: *const c_char, length: Out<c_int>, flag: Out<c_int>) anytime {
        look_up(info, text(key)?, flag, |found| length.set(found.len() as c_int))
    }
    fn Info_get_string(info: Handle, key: *const c_char, room: Out<c_int>, value: *mut c_char, flag: Out<c_int>) anytime {
        look_up(info, text(key)?, flag, |found| {
            set_text(value, count(room.get()?)?, found)?;
            room.set(found.len() as c_int + 1)
        })
    }
    fn Info_get_nkeys(info: Handle, keys: Out<c_int>) anytime {
        keys.set(pairs(info)?.len() as c_int)
    }
    fn Info_get_nthkey(info: Handle, index: c_int, key: *mut c_char) anytime {
        let pairs = pairs(info)?;
        let missing = || Error::new(Class::Arg, format_args!("key {index} is not among {}", pairs.len()));
        set_text(key, MAX_KEY + 1, pairs.get(index as usize).ok_or_else(missing)?.0.as_bytes()).map(drop)
    }
}
