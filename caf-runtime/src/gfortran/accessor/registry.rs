//! The accessors that the program has registered. Call sites cache their indices, and other images name them by hash.

use std::collections::BTreeMap;
use std::ffi::c_int;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicPtr, AtomicU32};

use parking_lot::Mutex;

use crate::gfortran::version;
use crate::termination::fatal;

/// Getters, receivers and presence tests all take at most nine words.
pub type Function = unsafe extern "C" fn(usize, usize, usize, usize, usize, usize, usize, usize, usize);

pub struct Accessor {
    pub function: Function,
    pub hash: c_int,
    /// A fault costs microseconds, so after each one the accessor goes straight to the owner for twice as many calls.
    calls_to_skip: AtomicU32,
    faults: AtomicU32,
    /// For a presence test on a static coarray of one element.
    pub takes_object_directly: OnceLock<bool>,
}

impl Accessor {
    #[inline]
    pub fn is_trusted(&self) -> bool {
        self.calls_to_skip.load(Relaxed) == 0
    }

    /// As [`Self::is_trusted`], and counts a call that is not.
    pub fn is_worth_trying(&self) -> bool {
        let skip = self.calls_to_skip.load(Relaxed);
        if skip != 0 {
            self.calls_to_skip.store(skip - 1, Relaxed);
        }
        skip == 0
    }

    pub fn note_fault(&self) {
        self.calls_to_skip.store(1 << self.faults.fetch_add(1, Relaxed).min(12), Relaxed);
    }
}

struct Registry {
    /// It is replaced when it is full, and never freed, since a reader may still be using it.
    table: Vec<&'static Accessor>,
    indices: BTreeMap<c_int, c_int>,
}

static REGISTRY: Mutex<Registry> = Mutex::new(Registry { table: Vec::new(), indices: BTreeMap::new() });
static TABLE: AtomicPtr<&'static Accessor> = AtomicPtr::new(std::ptr::null_mut());

/// # Safety
/// `index` came from `_gfortran_caf_get_remote_function_index`.
#[inline]
pub unsafe fn at(index: c_int) -> &'static Accessor {
    // SAFETY: every table since the index was given has it.
    unsafe { *TABLE.load(Acquire).add(index as u32 as usize) }
}

pub fn by_hash(hash: c_int) -> &'static Accessor {
    // SAFETY: it is just the function that gives indices.
    unsafe { at(_gfortran_caf_get_remote_function_index(hash)) }
}

#[unsafe(no_mangle)]
extern "C" fn _gfortran_caf_register_accessor(hash: c_int, function: Function) {
    version::note_at_least(15);
    super::prepare();
    let Registry { table, indices } = &mut *REGISTRY.lock();
    if let Some(&index) = indices.get(&hash) {
        // Call sites know only the hash, so they could not tell the two apart.
        if table.get(index as usize).is_some_and(|known| !std::ptr::fn_addr_eq(known.function, function)) {
            indices.insert(hash, -1);
        }
        return;
    }
    if table.len() == table.capacity() {
        let mut larger = Vec::with_capacity(2 * table.len() + 64);
        larger.extend_from_slice(table);
        std::mem::forget(std::mem::replace(table, larger));
    }
    indices.insert(hash, table.len() as c_int);
    let (calls_to_skip, faults, takes_object_directly) = Default::default();
    table.push(Box::leak(Box::new(Accessor { function, hash, calls_to_skip, faults, takes_object_directly })));
    TABLE.store(table.as_mut_ptr(), Release);
}

#[unsafe(no_mangle)]
extern "C" fn _gfortran_caf_register_accessors_finish() {}

#[unsafe(no_mangle)]
extern "C" fn _gfortran_caf_get_remote_function_index(hash: c_int) -> c_int {
    let index = REGISTRY.lock().indices.get(&hash).copied();
    match index {
        Some(index @ 0..) => index,
        Some(_) => fatal(
            "coindexed access",
            format_args!("gfortran gave two references the same number, {hash}: rename the coarray or its procedure"),
        ),
        None => fatal("coindexed access", format_args!("accessor {hash} is unknown: do all images run one program?")),
    }
}
