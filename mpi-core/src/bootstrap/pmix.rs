//! A client of PMIx, which Open MPI's `mpiexec` and `srun --mpi=pmix` serve. The library counts its users, so an MPI
//! library in the same process needs nothing from us.

use std::ffi::{CStr, CString, c_char, c_int};
use std::io;
use std::ptr::null;

use super::Launcher;
use crate::Rank;
use crate::dynamic::Library;

const WILDCARD_RANK: u32 = u32::MAX - 1;
const GLOBAL_SCOPE: u8 = 3;
const BOOL: u16 = 1;
const STRING: u16 = 3;

#[repr(C)]
#[derive(Clone, Copy)]
struct Process {
    namespace: [u8; 256],
    rank: u32,
}

#[repr(C)]
struct Value {
    kind: u16,
    data: [usize; 3],
}

#[repr(C)]
struct Info {
    key: [u8; 512],
    flags: u32,
    value: Value,
}

pub struct Pmix {
    own: Process,
    put: unsafe extern "C" fn(u8, *const c_char, *const Value) -> c_int,
    commit: unsafe extern "C" fn() -> c_int,
    fence: unsafe extern "C" fn(*const Process, usize, *const Info, usize) -> c_int,
    get: unsafe extern "C" fn(*const Process, *const c_char, *const Info, usize, *mut *mut Value) -> c_int,
    finalize: unsafe extern "C" fn(*const Info, usize) -> c_int,
}

fn check(call: &str, status: c_int) -> io::Result<()> {
    if status == 0 { Ok(()) } else { Err(io::Error::other(format!("{call} failed with status {status}"))) }
}

impl Pmix {
    /// Also returns this process's rank and the job's size.
    pub fn connect() -> io::Result<(Self, Rank, usize)> {
        let advice = "this launcher needs the PMIx library (package libpmix2 on Debian and Ubuntu, pmix on Fedora)";
        let library = Library::open(c"libpmix.so.2", advice)?;
        let mut own = Process { namespace: [0; 256], rank: 0 };
        // SAFETY: these are the types of the PMIx standard.
        let pmix = unsafe {
            let init: unsafe extern "C" fn(*mut Process, *const Info, usize) -> c_int =
                library.function(c"PMIx_Init", None)?;
            check("PMIx_Init", crate::service::without_signals(|| init(&mut own, null(), 0)))?;
            Self {
                own,
                put: library.function(c"PMIx_Put", None)?,
                commit: library.function(c"PMIx_Commit", None)?,
                fence: library.function(c"PMIx_Fence", None)?,
                get: library.function(c"PMIx_Get", None)?,
                finalize: library.function(c"PMIx_Finalize", None)?,
            }
        };
        let size = pmix.value(WILDCARD_RANK, c"pmix.job.size")?.data[0] as u32;
        Ok((pmix, Rank(own.rank), size as usize))
    }

    fn value(&self, rank: u32, key: &CStr) -> io::Result<Value> {
        let mut found = std::ptr::null_mut();
        // SAFETY: on success the library hands over a value from `malloc`.
        unsafe {
            check("PMIx_Get", (self.get)(&Process { rank, ..self.own }, key.as_ptr(), null(), 0, &mut found))?;
            let value = found.read();
            libc::free(found.cast());
            Ok(value)
        }
    }
}

impl Launcher for Pmix {
    fn put(&self, key: &str, value: &str) -> io::Result<()> {
        let (key, text) = (CString::new(key)?, CString::new(value)?);
        let value = Value { kind: STRING, data: [text.as_ptr() as usize, 0, 0] };
        // SAFETY: the library copies both strings.
        check("PMIx_Put", unsafe { (self.put)(GLOBAL_SCOPE, key.as_ptr(), &value) })
    }

    fn barrier(&self) -> io::Result<()> {
        let mut collect = Info { key: [0; 512], flags: 0, value: Value { kind: BOOL, data: [1, 0, 0] } };
        collect.key.iter_mut().zip(b"pmix.collect").for_each(|(to, from)| *to = *from);
        // SAFETY: each list has one entry.
        unsafe {
            check("PMIx_Commit", (self.commit)())?;
            check("PMIx_Fence", (self.fence)(&Process { rank: WILDCARD_RANK, ..self.own }, 1, &collect, 1))
        }
    }

    fn get(&self, owner: Rank, key: &str) -> io::Result<String> {
        let Value { kind: STRING, data: [text, ..] } = self.value(owner.0, &CString::new(key)?)? else {
            return Err(io::Error::other(format!("PMIx gave no text for {key}")));
        };
        // SAFETY: the string came from `malloc`, and is ours.
        unsafe {
            let copy = CStr::from_ptr(text as *const c_char).to_string_lossy().into_owned();
            libc::free(text as *mut _);
            Ok(copy)
        }
    }

    fn finalize(&self) -> io::Result<()> {
        // SAFETY: no list is passed.
        check("PMIx_Finalize", unsafe { (self.finalize)(null(), 0) })
    }
}
