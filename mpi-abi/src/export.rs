//! The shape of an entry point, and the checks on its pointers and counts.

use std::cell::Cell;
use std::ffi::{CStr, c_char, c_int};

use mpi_core::mpi::{Class, Error, Result, Status};

use crate::handle::Handle;

/// Exports each function as `MPI_name` and `PMPI_name`. A body runs under the standard's conditions, and gives a
/// `Result<()>`. `on` names the object whose handler gets errors. Only those marked `anytime` work outside a job.
macro_rules! functions {
    () => {};
    ($(#[$attribute:meta])* fn $name:ident $arguments:tt on $object:ident $body:block $($rest:tt)*) => {
        $crate::export::functions!(@one $(#[$attribute])* $name $arguments ($object) true $body);
        $crate::export::functions!($($rest)*);
    };
    ($(#[$attribute:meta])* fn $name:ident $arguments:tt anytime $body:block $($rest:tt)*) => {
        $crate::export::functions!(@one $(#[$attribute])* $name $arguments ($crate::handle::COMM_WORLD) false $body);
        $crate::export::functions!($($rest)*);
    };
    ($(#[$attribute:meta])* fn $name:ident $arguments:tt $body:block $($rest:tt)*) => {
        $crate::export::functions!(@one $(#[$attribute])* $name $arguments ($crate::handle::COMM_WORLD) true $body);
        $crate::export::functions!($($rest)*);
    };
    (@one $(#[$attribute:meta])* $name:ident ($($argument:ident: $type:ty),* $(,)?) ($object:expr) $needs_job:literal $body:block) => {
        const _: () = {
            $(#[$attribute])*
            #[unsafe(export_name = concat!("PMPI_", stringify!($name)))]
            #[allow(unused_unsafe, clippy::redundant_closure_call, reason = "bodies differ")]
            unsafe extern "C" fn $name($($argument: $type),*) -> std::ffi::c_int {
                let object = $crate::handle::Handle::from($object);
                let outcome = (|| -> mpi_core::mpi::Result<()> {
                    if $needs_job {
                        $crate::export::enter()?;
                    }
                    // SAFETY: the standard.
                    unsafe { $body }
                })();
                outcome.map_or_else(|error| $crate::errors::raise($crate::export::blamed(object), concat!("MPI_", stringify!($name)), error), |()| 0)
            }

            #[unsafe(export_name = concat!("MPI_", stringify!($name)))]
            unsafe extern "C" fn alias($($argument: $type),*) -> std::ffi::c_int {
                // SAFETY: the standard.
                unsafe { $name($($argument),*) }
            }
        };
    };
}
pub(crate) use functions;

thread_local!(static BLAMED: Cell<Option<Handle>> = const { Cell::new(None) });

/// Sends the error that this call is about to return to the handler of `object`, which its arguments do not name.
pub fn blame(object: Handle) {
    BLAMED.set(Some(object));
}

#[cold]
pub fn blamed(otherwise: Handle) -> Handle {
    BLAMED.take().unwrap_or(otherwise)
}

/// What each call within a job starts with.
#[inline]
pub fn enter() -> Result<()> {
    mpi_core::mpi::window::settle();
    crate::environment::is_active().then_some(()).ok_or_else(outside_job)
}

#[cold]
pub fn outside_job() -> Error {
    Error::new(Class::Other, "it is called before MPI_Init or after MPI_Finalize")
}

/// The same for functions that give a value and cannot fail.
macro_rules! plain_functions {
    ($(fn $name:ident $arguments:tt -> $result:ty $body:block)*) => {$(
        const _: () = {
            #[unsafe(export_name = concat!("PMPI_", stringify!($name)))]
            extern "C" fn $name $arguments -> $result $body

            #[unsafe(export_name = concat!("MPI_", stringify!($name)))]
            extern "C" fn alias $arguments -> $result $body
        };
    )*};
}
pub(crate) use plain_functions;

/// The body of an entry point that [`functions`] cannot name.
pub fn run(object: Handle, function: &str, body: impl FnOnce() -> Result<()>) -> c_int {
    let outcome = enter().and_then(|()| body());
    outcome.map_or_else(|error| crate::errors::raise(object, function, error), |()| 0)
}

/// Stores as much of `text` as fits with a final zero, and returns that length.
///
/// # Safety
/// `place` is null or has `room` bytes.
pub unsafe fn set_text(place: *mut c_char, room: usize, text: &[u8]) -> Result<c_int> {
    let Some(length) = room.checked_sub(1).map(|room| room.min(text.len())) else { return Ok(0) };
    // SAFETY: the caller vouches for it.
    let place = unsafe { list_mut(place.cast::<u8>(), length as c_int + 1) }?;
    place[..length].copy_from_slice(&text[..length]);
    place[length] = 0;
    Ok(length as c_int)
}

#[cold]
fn null() -> Error {
    Error::new(Class::Arg, "a pointer is null")
}

/// The caller's place for a result. It comes only from an entry point's arguments.
#[repr(transparent)]
pub struct Out<T>(*mut T);

impl<T> Clone for Out<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Out<T> {}

impl<T: Copy> Out<T> {
    #[inline]
    pub fn set(self, value: T) -> Result<()> {
        // SAFETY: the standard.
        unsafe { self.0.as_mut() }.map(|place| *place = value).ok_or_else(null)
    }

    #[inline]
    pub fn get(self) -> Result<T> {
        // SAFETY: the standard.
        unsafe { self.0.as_ref() }.copied().ok_or_else(null)
    }
}

/// Lets `on` name a handle that the function frees.
impl From<Out<c_int>> for c_int {
    fn from(handle: Out<c_int>) -> Self {
        handle.get().unwrap_or(crate::handle::COMM_WORLD)
    }
}

#[inline]
pub fn count(count: c_int) -> Result<usize> {
    usize::try_from(count).map_err(|_| Error::new(Class::Count, format_args!("count {count} is negative")))
}

/// # Safety
/// `items` is null or holds `length` of them during `'a`.
pub unsafe fn list<'a, T>(items: *const T, length: c_int) -> Result<&'a [T]> {
    match count(length)? {
        0 => Ok(&[]),
        _ if items.is_null() => Err(null()),
        // SAFETY: the caller vouches for it.
        length => Ok(unsafe { std::slice::from_raw_parts(items, length) }),
    }
}

/// # Safety
/// As for [`list`], and they may be written.
pub unsafe fn list_mut<'a, T>(items: *mut T, length: c_int) -> Result<&'a mut [T]> {
    match count(length)? {
        0 => Ok(&mut []),
        _ if items.is_null() => Err(null()),
        // SAFETY: the caller vouches for it.
        length => Ok(unsafe { std::slice::from_raw_parts_mut(items, length) }),
    }
}

/// # Safety
/// `text` is null or a C string during `'a`.
pub unsafe fn text<'a>(text: *const c_char) -> Result<&'a CStr> {
    // SAFETY: the caller vouches for it.
    (!text.is_null()).then(|| unsafe { CStr::from_ptr(text) }).ok_or_else(null)
}

#[repr(C)]
#[derive(Clone, Copy)]
pub struct RawStatus {
    count_low: u32,
    /// The lowest bit says whether the request was cancelled.
    pub count_high: u32,
    pub source: c_int,
    pub tag: c_int,
    error: c_int,
}

impl RawStatus {
    /// `None` for `MPI_STATUS_IGNORE`, which is address 1.
    ///
    /// # Safety
    /// The standard.
    #[inline]
    pub unsafe fn at<'a>(status: *mut Self) -> Option<&'a mut Self> {
        // SAFETY: the caller vouches for it.
        (status as usize > 1).then(|| unsafe { &mut *status })
    }

    /// # Safety
    /// The standard.
    pub unsafe fn get(status: *mut Self) -> Result<Self> {
        // SAFETY: the caller vouches for it.
        unsafe { Self::at(status) }.copied().ok_or_else(|| Error::new(Class::Arg, "there is no status"))
    }

    /// # Safety
    /// The standard.
    #[inline]
    pub unsafe fn set(status: *mut Self, Status { source, tag, bytes }: Status) {
        // SAFETY: the caller vouches for it.
        if let Some(status) = unsafe { Self::at(status) } {
            let (count_low, count_high) = (bytes as u32, (bytes >> 32 << 1) as u32);
            *status = Self { count_low, count_high, source: source as c_int, tag, error: status.error };
        }
    }

    /// Sets what is known of a receive, even one that has failed, and passes on its error.
    ///
    /// # Safety
    /// The standard.
    #[inline]
    pub unsafe fn set_outcome(status: *mut Self, outcome: Result<Status>) -> Result<()> {
        if let Some(&known) = outcome.as_ref().map_or_else(|error| error.received.as_deref(), Some) {
            // SAFETY: the caller vouches for it.
            unsafe { Self::set(status, known) };
        }
        outcome.map(drop)
    }

    /// # Safety
    /// The standard.
    pub unsafe fn set_error(status: *mut Self, error: c_int) {
        // SAFETY: the caller vouches for it.
        unsafe { Self::at(status) }.into_iter().for_each(|status| status.error = error);
    }

    pub fn bytes(&self) -> usize {
        (self.count_high as usize >> 1) << 32 | self.count_low as usize
    }
}
