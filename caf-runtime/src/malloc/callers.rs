//! Which return addresses lie in Fortran code: the executable, libgfortran, and the objects that need it or us.
//!
//! A wrong answer is harmless, since `free` and `realloc` go by the block's address and other images can reach a
//! private block by the slow path. So relaxed ordering is enough, and objects that are loaded later are left out.

use std::ffi::{CStr, c_int, c_void};
use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// Linked into the executable, our functions would hide these libraries' own.
const SANITIZERS: [&str; 4] = ["libasan.", "libhwasan.", "liblsan.", "libtsan."];

// The executable again, for the fast path.
static PROGRAM_START: AtomicUsize = AtomicUsize::new(0);
static PROGRAM_LENGTH: AtomicUsize = AtomicUsize::new(0);
static OBJECTS: OnceLock<Vec<Object>> = OnceLock::new();

struct Object {
    code: Range<usize>,
    is_fortran: bool,
    is_sanitizer: bool,
}

#[inline(always)]
pub fn is_fortran(caller: usize) -> bool {
    caller.wrapping_sub(PROGRAM_START.load(Relaxed)) < PROGRAM_LENGTH.load(Relaxed)
        || OBJECTS.get().is_some_and(|objects| objects.iter().any(|object| object.code.contains(&caller)))
}

/// Starts to recognise Fortran code, unless some part of the process would free a block without us.
pub fn enable() -> bool {
    let mut objects = loaded_objects();
    let Some(ours) = objects.iter().find(|object| object.code.contains(&(enable as *const () as usize))) else {
        return false;
    };
    let interposed = [c"malloc", c"realloc", c"free"].iter().all(|name| {
        // SAFETY: the name is a C string.
        ours.code.contains(&(unsafe { libc::dlsym(libc::RTLD_DEFAULT, name.as_ptr()) } as usize))
    });
    if !interposed || objects.iter().any(|object| object.is_sanitizer) {
        return false;
    }
    // The loader lists the executable first.
    let program = objects.remove(0).code;
    objects.retain(|object| object.is_fortran);
    OBJECTS.get_or_init(|| objects);
    PROGRAM_START.store(program.start, Relaxed);
    PROGRAM_LENGTH.store(program.len(), Relaxed);
    true
}

fn loaded_objects() -> Vec<Object> {
    unsafe extern "C" fn visit(info: *mut libc::dl_phdr_info, _: usize, objects: *mut c_void) -> c_int {
        // SAFETY: the loader describes a loaded object, and passes on the vector from below.
        unsafe { (*objects.cast::<Vec<Object>>()).push(describe(&*info)) };
        0
    }
    let mut objects = Vec::new();
    // SAFETY: `visit` expects this vector.
    unsafe { libc::dl_iterate_phdr(Some(visit), (&raw mut objects).cast()) };
    objects
}

/// # Safety
/// `info` comes from `dl_iterate_phdr`, which is still running.
unsafe fn describe(info: &libc::dl_phdr_info) -> Object {
    // SAFETY: the loader gives a name and that many headers.
    let (path, headers) =
        unsafe { (CStr::from_ptr(info.dlpi_name), std::slice::from_raw_parts(info.dlpi_phdr, info.dlpi_phnum.into())) };
    let base = info.dlpi_addr as usize;
    let segments = |kind| {
        headers.iter().filter(move |header| header.p_type == kind).map(move |header| {
            let start = base.wrapping_add(header.p_vaddr as usize);
            start..start + header.p_memsz as usize
        })
    };
    let code = segments(libc::PT_LOAD).reduce(|first, last| first.start..last.end).unwrap_or_default();
    let is_fortran = is_named(path, "libgfortran")
        || segments(libc::PT_DYNAMIC).any(|dynamic| {
            // SAFETY: this is the object's dynamic section.
            unsafe { needed(dynamic, base, &code) }
                .any(|name| is_named(name, "libgfortran") || is_named(name, "libcaf_runtime"))
        });
    Object { code, is_fortran, is_sanitizer: SANITIZERS.iter().any(|name| is_named(path, name)) }
}

/// The libraries that an object needs.
///
/// # Safety
/// `dynamic` is the dynamic section of the object that occupies `object`, and it stays loaded.
unsafe fn needed<'a>(dynamic: Range<usize>, base: usize, object: &Range<usize>) -> impl Iterator<Item = &'a CStr> {
    const DT_NULL: usize = 0;
    const DT_NEEDED: usize = 1;
    const DT_STRTAB: usize = 5;
    // SAFETY: the section is an array of tags and values.
    let entries: &[[usize; 2]] =
        unsafe { std::slice::from_raw_parts(dynamic.start as *const _, dynamic.len() / size_of::<[usize; 2]>()) };
    let values = move |wanted| {
        entries
            .iter()
            .take_while(|[tag, _]| *tag != DT_NULL)
            .filter(move |[tag, _]| *tag == wanted)
            .map(|entry| entry[1])
    };
    // glibc relocates this entry unless the section is read-only.
    let strings =
        values(DT_STRTAB).next().map(|table| if object.contains(&table) { table } else { base.wrapping_add(table) });
    // SAFETY: each value is the offset of a name in the string table.
    values(DT_NEEDED).filter_map(move |offset| Some(unsafe { CStr::from_ptr((strings? + offset) as *const _) }))
}

fn is_named(path: &CStr, prefix: &str) -> bool {
    path.to_bytes().rsplit(|&byte| byte == b'/').next().is_some_and(|name| name.starts_with(prefix.as_bytes()))
}
