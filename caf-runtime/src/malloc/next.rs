//! The functions that the program would call without ours: libc's, or those of an allocator linked after us.

use std::ffi::{CStr, c_void};
use std::sync::atomic::{AtomicBool, AtomicI32, AtomicPtr, Ordering::Relaxed};

static USED: AtomicBool = AtomicBool::new(false);

pub fn has_been_used() -> bool {
    USED.load(Relaxed)
}

// There is no next definition in a static program, or if libc comes before us and RTLD_DEEPBIND led a call here.
unsafe extern "C" {
    fn __libc_malloc(bytes: usize) -> *mut c_void;
    fn __libc_calloc(count: usize, size: usize) -> *mut c_void;
    fn __libc_realloc(block: *mut c_void, bytes: usize) -> *mut c_void;
    fn __libc_free(block: *mut c_void);
}

/// glibc has no second name for `malloc_usable_size`, so we can promise nothing.
extern "C" fn unknown_size(_: *mut c_void) -> usize {
    0
}

fn find(name: &CStr, fallback: *mut c_void) -> *mut c_void {
    USED.store(true, Relaxed);
    // SAFETY: the name is a C string.
    let next = unsafe { libc::dlsym(libc::RTLD_NEXT, name.as_ptr()) };
    if next.is_null() { fallback } else { next }
}

/// Defines a function that calls through a pointer, which at first leads to code that looks the real one up.
macro_rules! forward {
    ($name:ident($($argument:ident: $type:ty),*) $(-> $result:ty)?, $symbol:literal, $fallback:ident) => {
        #[inline(always)]
        pub unsafe fn $name($($argument: $type),*) $(-> $result)? {
            type Function = unsafe extern "C" fn($($type),*) $(-> $result)?;
            static TARGET: AtomicPtr<c_void> = AtomicPtr::new(first_call as *mut c_void);

            unsafe extern "C" fn first_call($($argument: $type),*) $(-> $result)? {
                static SEARCHER: AtomicI32 = AtomicI32::new(0);
                // SAFETY: a plain query.
                let thread = unsafe { libc::syscall(libc::SYS_gettid) } as i32;
                if SEARCHER.swap(thread, Relaxed) == thread {
                    // `dlsym` allocates and frees its error state, and copes with getting nothing.
                    return Default::default();
                }
                TARGET.store(find($symbol, $fallback as Function as *mut c_void), Relaxed);
                // SAFETY: the caller meets the C function's conditions.
                unsafe { $name($($argument),*) }
            }

            // SAFETY: the target has this signature, and the caller meets its conditions.
            unsafe { std::mem::transmute::<*mut c_void, Function>(TARGET.load(Relaxed))($($argument),*) }
        }
    };
}

forward!(malloc(bytes: usize) -> *mut c_void, c"malloc", __libc_malloc);
forward!(calloc(count: usize, size: usize) -> *mut c_void, c"calloc", __libc_calloc);
forward!(realloc(block: *mut c_void, bytes: usize) -> *mut c_void, c"realloc", __libc_realloc);
forward!(free(block: *mut c_void), c"free", __libc_free);
forward!(malloc_usable_size(block: *mut c_void) -> usize, c"malloc_usable_size", unknown_size);
