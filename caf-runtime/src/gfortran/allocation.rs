//! ALLOCATE and DEALLOCATE of coarrays, and the registration of static ones.
//!
//! The compiler follows an ALLOCATE of coarrays with a SYNC ALL, once the bounds and initial values are set. That is
//! when addresses are exchanged. It uses the same calls for components, which are no business of other images.

use std::cell::{Cell, RefCell};
use std::ffi::{c_char, c_int};
use std::ptr::NonNull;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use super::descriptor::{Descriptor, Dimension, Header};
use super::memory::{PAGE, peek};
use super::token::{self, Registered, Token, Variable};
use super::{component, version};
use crate::coarray::{self, Coarray, Memory};
use crate::error::{Error, Result};
use crate::event::VARIABLE_BYTES;
use crate::malloc;
use crate::status::{Status, required};

mod kind {
    pub const STATIC: i32 = 0;
    pub const ALLOCATABLE: i32 = 1;
    pub const STATIC_LOCKS: i32 = 2;
    pub const ALLOCATABLE_LOCKS: i32 = 3;
    pub const CRITICAL: i32 = 4;
    pub const STATIC_EVENTS: i32 = 5;
    pub const ALLOCATABLE_EVENTS: i32 = 6;
    pub const COMPONENT_TOKEN: i32 = 7;
    pub const COMPONENT_MEMORY: i32 = 8;
    pub const ASSOCIATE_NAME: i32 = 9;
}

/// `deregister` gets this when a whole coarray goes, also for each of its components first.
const WHOLE_COARRAY: c_int = 0;
/// No program uses this as a lower cobound.
const UNSET_COBOUND: isize = isize::MIN + 0xcaf;

/// What the statement under way leaves for its SYNC ALL.
#[derive(Default)]
struct Unfinished {
    coarrays: Vec<Token>,
    /// The statement has STAT=, so images that have left do not end the job.
    has_stat: bool,
    /// It allocated a polymorphic component, and the other images will not join the SYNC ALL.
    is_local: bool,
    /// Memory that is a coarray's if the compiler goes on to set its cobounds, and otherwise a component's.
    doubtful: Option<(Variable, NonNull<u8>, usize)>,
}

/// A coarray of derived type whose token was deregistered. MOVE_ALLOC goes on to clear its variable and synchronize.
/// If it does not, one of the coarray's components was meant.
#[derive(Clone, Copy)]
struct Vacated {
    slot: usize,
    descriptor: usize,
    address: usize,
}

thread_local! {
    static VACATED: Cell<Option<Vacated>> = const { Cell::new(None) };
    static UNFINISHED: RefCell<Unfinished> = RefCell::default();
    /// The outcome of the synchronization for the coarray being deallocated, if a component has brought it forward.
    static RETIRED: Cell<Option<mpi_core::Result<()>>> = const { Cell::new(None) };
    static HAS_UNFINISHED: Cell<bool> = const { Cell::new(false) };
}

/// Threads for which `HAS_UNFINISHED` is set. It lets a plain SYNC ALL skip the thread-local state.
static UNFINISHED_THREADS: AtomicUsize = AtomicUsize::new(0);

fn leave_unfinished(change: impl FnOnce(&mut Unfinished)) {
    UNFINISHED.with_borrow_mut(change);
    if !HAS_UNFINISHED.replace(true) {
        UNFINISHED_THREADS.fetch_add(1, Relaxed);
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn _gfortran_caf_register(
    size: usize,
    kind: c_int,
    slot: *mut Token,
    descriptor: Descriptor,
    stat: *mut c_int,
    errmsg: *mut c_char,
    errmsg_len: usize,
) {
    // SAFETY: the ABI.
    let status = unsafe { Status::new(stat, errmsg, errmsg_len) };
    let variable =
        Variable { descriptor: descriptor.address(), token_offset: (slot as usize).wrapping_sub(descriptor.address()) };
    let variables = size.saturating_mul(VARIABLE_BYTES);
    // A polymorphic component, or one in a coarray that is itself a component, comes with the coarray's token.
    // SAFETY: the ABI makes the slot readable.
    let is_borrowed = || codimensions(variable, descriptor).is_none() && token::is_in_use(unsafe { *slot });
    let was_vacated = VACATED.take().is_some_and(|vacated| vacated.slot == slot as usize);
    // Only an assignment asks for memory for an array that still has its old block.
    let replaces = kind == kind::COMPONENT_MEMORY && descriptor.rank() > 0 && descriptor.header().data != 0;
    if replaces && has_bounds_for(size, descriptor) && (was_vacated || component::take_release(slot as usize)) {
        // SAFETY: the program drops that block.
        unsafe { malloc::free_for_program(descriptor.header().data as *mut u8) };
    }
    component::finish_release();
    resolve_doubt();
    if matches!(kind, kind::ALLOCATABLE | kind::COMPONENT_MEMORY) && is_borrowed() {
        if kind == kind::ALLOCATABLE && !has_bounds_for(size, descriptor) {
            leave_unfinished(|unfinished| unfinished.is_local = true);
        }
        status.report("ALLOCATE", component::allocate(size, descriptor));
        return;
    }
    let outcome = match kind {
        kind::STATIC => register_static(size, descriptor, false),
        kind::STATIC_LOCKS | kind::STATIC_EVENTS => register_static(variables, descriptor, false),
        kind::CRITICAL => register_static(variables, descriptor, true),
        kind::ALLOCATABLE_LOCKS | kind::ALLOCATABLE_EVENTS => allocate(variables, true, variable, descriptor, status),
        kind::ALLOCATABLE => match classify(size, variable, descriptor, status) {
            Use::Coarray => allocate(size, false, variable, descriptor, status),
            Use::Component => component::allocate(size, descriptor),
            Use::Doubtful => allocate_in_doubt(size, variable, descriptor),
        },
        kind::COMPONENT_TOKEN => Ok(Token(None)),
        kind::COMPONENT_MEMORY => component::allocate(size, descriptor),
        kind::ASSOCIATE_NAME => {
            version::note_at_least(16);
            let data = descriptor.header().data;
            let Some(part) = token::with_coarray_at(data, |coarray| coarray.part(data)) else { return };
            Ok(part)
        }
        _ => Err(Error::invalid(format_args!("registration type {kind} is not one that gfortran 11 to 16 use"))),
    };
    if let Some(token) = status.report("ALLOCATE", outcome) {
        // SAFETY: the ABI.
        unsafe { slot.write(token) };
    }
}

/// All images run the same constructors in the same order, so each static coarray is published at once.
fn register_static(bytes: usize, mut descriptor: Descriptor, is_critical: bool) -> Result<Token> {
    let (memory, address) = coarray::allocate_part(bytes, 1, true, false)?;
    let registered =
        Registered { is_critical, ..Registered::new(Coarray::new(memory, address, bytes), descriptor, None) };
    registered.coarray.publish(false)?;
    descriptor.header_mut().data = address;
    Ok(token::enlist(Box::new(registered)))
}

enum Use {
    Coarray,
    Component,
    Doubtful,
}

/// The number of codimensions that fit between the descriptor's dimensions and its token.
fn codimensions(variable: Variable, descriptor: Descriptor) -> Option<usize> {
    let room = variable.token_offset.checked_sub(size_of::<Header>())?;
    let count = room / size_of::<Dimension>();
    (room.is_multiple_of(size_of::<Dimension>()) && count <= 15).then(|| count.checked_sub(descriptor.rank()))?
}

/// An assignment sets an array's bounds before it asks for memory, and ALLOCATE does so afterwards.
fn has_bounds_for(bytes: usize, descriptor: Descriptor) -> bool {
    descriptor.dimensions().first().is_some_and(|first| first.stride == 1)
        && descriptor.count().saturating_mul(descriptor.header().element_bytes).max(1) == bytes
}

/// An assignment that allocates a component is registered just as the ALLOCATE of a coarray is.
fn classify(bytes: usize, variable: Variable, descriptor: Descriptor, status: Status) -> Use {
    let slot = variable.descriptor.wrapping_add(variable.token_offset);
    let in_coarray = || token::with_coarray_at(slot, |_| ()).is_some();
    match codimensions(variable, descriptor) {
        None | Some(0) => Use::Component,
        // Up to gfortran 14, an array component has room for one codimension, but its bounds are set by now.
        Some(1) if descriptor.rank() > 0 && !status.is_present() && version::is_at_least(15) != Some(true) => {
            match (in_coarray(), has_bounds_for(bytes, descriptor)) {
                (true, _) => Use::Component,
                (false, true) => Use::Doubtful,
                (false, false) => Use::Coarray,
            }
        }
        Some(_) => Use::Coarray,
    }
}

fn allocate(
    bytes: usize,
    zeroed: bool,
    variable: Variable,
    mut descriptor: Descriptor,
    status: Status,
) -> Result<Token> {
    let may_be_freed = descriptor.rank() == 0 && !zeroed && frees_coarrays(descriptor);
    let (offset, align) = if may_be_freed { (malloc::WATCHED_OFFSET, PAGE) } else { (0, 1) };
    if status.is_present() {
        leave_unfinished(|unfinished| unfinished.has_stat = true);
    }
    let (memory, address) = coarray::allocate_part(bytes.saturating_add(offset), align, zeroed, status.is_present())?;
    descriptor.header_mut().data = address + offset;
    Ok(begin_coarray(memory, bytes, variable, descriptor))
}

fn begin_coarray(memory: Memory, bytes: usize, variable: Variable, descriptor: Descriptor) -> Token {
    let coarray = Coarray::new(memory, descriptor.header().data, bytes);
    let token = token::enlist(Box::new(Registered::new(coarray, descriptor, Some(variable))));
    leave_unfinished(|unfinished| unfinished.coarrays.push(token));
    token
}

fn allocate_in_doubt(bytes: usize, variable: Variable, descriptor: Descriptor) -> Result<Token> {
    let token = component::allocate(bytes, descriptor)?;
    // SAFETY: `classify` found room for one codimension.
    unsafe { (*descriptor.dimension_at(descriptor.rank())).lower = UNSET_COBOUND };
    let block = NonNull::new(descriptor.header().data as *mut u8).expect("the allocation succeeded");
    leave_unfinished(|unfinished| unfinished.doubtful = Some((variable, block, bytes)));
    Ok(token)
}

/// A component's descriptor may have been freed by now, so it is only peeked at.
#[inline]
fn resolve_doubt() {
    let Some((variable, block, bytes)) = UNFINISHED.with_borrow_mut(|unfinished| unfinished.doubtful.take()) else {
        return;
    };
    let slot = variable.descriptor + variable.token_offset;
    let cobound = slot - size_of::<Dimension>() + std::mem::offset_of!(Dimension, lower);
    let is_ours = |address| peek(address) == Some(block.as_ptr() as usize);
    if is_ours(variable.descriptor) && is_ours(slot) && peek(cobound) != Some(UNSET_COBOUND.cast_unsigned()) {
        // SAFETY: the descriptor still holds our block and token, so it is alive.
        unsafe {
            let token = begin_coarray(Memory::Program(block), bytes, variable, Descriptor::at(variable.descriptor));
            (slot as *mut Token).write(token);
        }
    }
}

/// Does the work of a SYNC ALL that ends an ALLOCATE. Returns `None` for any other SYNC ALL.
#[inline(always)]
pub fn finish_statement() -> Option<Result<()>> {
    component::finish_release();
    if UNFINISHED_THREADS.load(Relaxed) != 0 { finish_allocate() } else { None }
}

#[inline(never)]
fn finish_allocate() -> Option<Result<()>> {
    if !HAS_UNFINISHED.get() {
        return None;
    }
    resolve_doubt();
    HAS_UNFINISHED.set(false);
    UNFINISHED_THREADS.fetch_sub(1, Relaxed);
    if let Some(vacated) = VACATED.take().filter(|vacated| peek(vacated.descriptor) == Some(0)) {
        let outcome = coarray::retire();
        token::release(vacated.address);
        return Some(outcome.map_err(Error::from));
    }
    UNFINISHED.with_borrow_mut(|unfinished| {
        let (has_stat, is_local) = (std::mem::take(&mut unfinished.has_stat), std::mem::take(&mut unfinished.is_local));
        // With STAT=, the images have already met in `allocate`.
        let mut outcome = (has_stat || is_local).then_some(Ok(()));
        for token in unfinished.coarrays.drain(..) {
            // SAFETY: the statement that registered it has only just ended, so its variable is where it was.
            let (registered, descriptor) = unsafe {
                let registered = token.peek().expect("it was just enlisted");
                (registered, Descriptor::at(registered.variable.expect("it is allocatable").descriptor))
            };
            registered.bounds.get_or_init(|| descriptor.dimensions().into());
            required("ALLOCATE", registered.coarray.publish(has_stat));
            outcome = Some(Ok(()));
        }
        outcome
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn _gfortran_caf_deregister(
    slot: &mut Token,
    extent: c_int,
    stat: *mut c_int,
    errmsg: *mut c_char,
    errmsg_len: usize,
) {
    // SAFETY: the ABI.
    let status = unsafe { Status::new(stat, errmsg, errmsg_len) };
    component::finish_release();
    if extent == WHOLE_COARRAY && token::was_disowned(slot) {
        status.report("DEALLOCATE", Ok(()));
        return;
    }
    let Some(descriptor) = token::coarray_descriptor(slot) else {
        // Other images may read a component until they, too, reach the DEALLOCATE of its coarray.
        if extent == WHOLE_COARRAY && RETIRED.get().is_none() {
            RETIRED.set(Some(coarray::retire()));
        }
        component::release(slot);
        status.report("DEALLOCATE", Ok(()));
        return;
    };
    VACATED.set(None);
    let address = descriptor.header().data;
    if extent != WHOLE_COARRAY && token::with_coarray_at(address, |registered| registered.is_derived) == Some(true) {
        VACATED.set(Some(Vacated {
            slot: std::ptr::from_mut(slot) as usize,
            descriptor: descriptor.address(),
            address,
        }));
        leave_unfinished(|_| ());
        status.report("DEALLOCATE", Ok(()));
        return;
    }
    status.report("DEALLOCATE", deallocate(descriptor, slot));
}

fn deallocate(mut descriptor: Descriptor, slot: &mut Token) -> Result<()> {
    coarray::release_after(RETIRED.take().unwrap_or_else(coarray::retire), || {
        token::release(std::mem::take(&mut descriptor.header_mut().data));
        *slot = Token(None);
        // Stale bounds would make the next ALLOCATE look like a component's.
        descriptor.dimensions_mut().iter_mut().for_each(|dimension| dimension.stride = 0);
    })
}

/// Where a local scalar coarray goes out of scope, gfortran 11 and 12 mean to free its first component, but free the
/// coarray instead, and then skip its deallocation. Such coarrays get an address that `free` brings back to us.
fn frees_coarrays(descriptor: Descriptor) -> bool {
    fn on_free(address: usize) -> bool {
        let is_coarray = token::with_coarray_at(address, |registered| registered.address() == address) == Some(true);
        if is_coarray {
            required("DEALLOCATE", coarray::retire().map_err(Error::from));
            // SAFETY: the call shows that the coarray begins with an allocatable component's address, or null.
            unsafe { malloc::free_for_program((address as *const *mut u8).read()) };
            token::release(address);
        }
        is_coarray
    }
    let may = matches!(descriptor.header().type_code, 5 | 11) && version::is_at_least(13) != Some(true);
    if may {
        malloc::watch_frees(on_free);
    }
    may
}
