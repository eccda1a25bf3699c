//! The functions that the program would call without ours: libc's, or those of an allocator linked after us.

use std::ffi::{CStr, c_void};
use std::ptr::null_mut;
use std::sync::atomic::{AtomicBool, AtomicPtr, Ordering::Relaxed};

static USED: AtomicBool = AtomicBool::new(false);

pub fn has_been_used() -> bool {
    USED.load(Relaxed)
}

fn find(name: &CStr) -> *mut c_void {
    USED.store(true, Relaxed);
    // SAFETY: the names are C strings, and libc is never unloaded.
    unsafe {
        let next = libc::dlsym(libc::RTLD_NEXT, name.as_ptr());
        if !next.is_null() {
            return next;
        }
        // libc comes before us, and yet we were called: by a library opened with RTLD_DEEPBIND.
        libc::dlsym(libc::dlopen(c"libc.so.6".as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD), name.as_ptr())
    }
}

/// Defines a function that calls through a pointer, which at first leads to code that looks the real one up.
macro_rules! forward {
    ($name:ident($($argument:ident: $type:ty),*) $(-> $result:ty)?, $symbol:literal $(, reentered: $refusal:expr)?) => {
        #[inline(always)]
        pub unsafe fn $name($($argument: $type),*) $(-> $result)? {
            type Function = unsafe extern "C" fn($($type),*) $(-> $result)?;
            static TARGET: AtomicPtr<c_void> = AtomicPtr::new(first_call as *mut c_void);

            unsafe extern "C" fn first_call($($argument: $type),*) $(-> $result)? {
                $(
                    static SEARCHER: std::sync::atomic::AtomicI32 = std::sync::atomic::AtomicI32::new(0);
                    // SAFETY: a plain query.
                    let thread = unsafe { libc::syscall(libc::SYS_gettid) } as i32;
                    if SEARCHER.swap(thread, Relaxed) == thread {
                        return $refusal;
                    }
                )?
                TARGET.store(find($symbol), Relaxed);
                // SAFETY: the caller meets the C function's conditions.
                unsafe { $name($($argument),*) }
            }

            // SAFETY: the target has this signature, and the caller meets its conditions.
            unsafe { std::mem::transmute::<*mut c_void, Function>(TARGET.load(Relaxed))($($argument),*) }
        }
    };
}

forward!(malloc(bytes: usize) -> *mut c_void, c"malloc");
// Before glibc 2.34 `dlsym` calls `calloc`, and copes with getting nothing.
forward!(calloc(count: usize, size: usize) -> *mut c_void, c"calloc", reentered: null_mut());
forward!(realloc(block: *mut c_void, bytes: usize) -> *mut c_void, c"realloc");
// `dlsym` frees the message of an earlier failure, and would try to again from within.
forward!(free(block: *mut c_void), c"free", reentered: Default::default());
forward!(malloc_usable_size(block: *mut c_void) -> usize, c"malloc_usable_size");
forward!(fork() -> libc::pid_t, c"fork");
