//! What a coarray's token points to, and the list of tokens that are in use.

use std::collections::BTreeMap;
use std::ptr::NonNull;
use std::sync::OnceLock;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::Mutex;

use super::descriptor::{Descriptor, Dimension};
use super::memory::peek;
use crate::coarray::{self, Coarray};
use crate::error::Result;
use crate::team::{self, Team};

/// The program's variable for an allocatable coarray, where ALLOCATE found it. MOVE_ALLOC may have moved it since.
#[derive(Clone, Copy)]
pub struct Variable {
    pub descriptor: usize,
    pub token_offset: usize,
}

pub struct Registered {
    pub coarray: Coarray,
    /// A derived type may hold pointers, which lead out of the coarray.
    pub is_derived: bool,
    pub is_critical: bool,
    pub element_bytes: usize,
    /// `None` for a static coarray.
    pub variable: Option<Variable>,
    /// An allocatable coarray's bounds, which are the same on all images.
    pub bounds: OnceLock<Box<[Dimension]>>,
    /// Tokens for parts of it, by offset.
    pub parts: Mutex<BTreeMap<usize, Box<Registered>>>,
}

/// Null for a coarray that is not allocated.
#[repr(transparent)]
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Token(pub Option<NonNull<Registered>>);

// SAFETY: `Registered` is `Sync`.
unsafe impl Send for Token {}

impl Token {
    /// # Safety
    /// The token is null or in use, and stays so during `'a`.
    #[inline]
    pub unsafe fn get<'a>(self) -> Result<&'a Registered> {
        // SAFETY: the caller vouches for it.
        self.0.map(|pointer| unsafe { pointer.as_ref() }).ok_or_else(coarray::not_allocated)
    }

    /// # Safety
    /// As for [`Self::get`].
    #[inline]
    pub unsafe fn peek<'a>(self) -> Option<&'a Registered> {
        // SAFETY: the caller vouches for it.
        self.0.map(|pointer| unsafe { pointer.as_ref() })
    }

    pub fn of(registered: &Registered) -> Self {
        Self(Some(registered.into()))
    }

    pub fn value(self) -> usize {
        self.0.map_or(0, |pointer| pointer.as_ptr() as usize)
    }
}

/// Both lists are sorted. Programs have few coarrays, for which a tree would take several times as long.
struct InUse {
    /// With the address of this image's part.
    coarrays: Vec<(usize, Box<Registered>)>,
    tokens: Vec<usize>,
}

impl InUse {
    /// How many coarrays start at or below `address`.
    fn count_up_to(&self, address: usize) -> usize {
        self.coarrays.partition_point(|&(start, _)| start <= address)
    }

    fn get(&self, token: Token) -> Option<&Registered> {
        // SAFETY: a token that is listed points to one of `coarrays`.
        self.tokens.binary_search(&token.value()).ok().and_then(|_| unsafe { token.peek() })
    }
}

static IN_USE: Mutex<InUse> = Mutex::new(InUse { coarrays: Vec::new(), tokens: Vec::new() });
/// How many were allocated within a CHANGE TEAM construct. While there are none, END TEAM has nothing to look for.
static WITHIN_TEAMS: AtomicUsize = AtomicUsize::new(0);

/// The tokens that END TEAM has cleared, by their addresses, with their descriptors and the data that those had.
static DISOWNED: Mutex<BTreeMap<usize, (usize, usize)>> = Mutex::new(BTreeMap::new());

impl Registered {
    #[inline(always)]
    pub fn new(coarray: Coarray, descriptor: Descriptor, variable: Option<Variable>) -> Self {
        let header = descriptor.header();
        // gfortran 11 gives the code 11 for every scalar and static coarray.
        let is_derived = !matches!(header.type_code, 1..=4 | 6 | 14);
        let (bounds, parts) = Default::default();
        Self { coarray, is_derived, is_critical: false, element_bytes: header.element_bytes, variable, bounds, parts }
    }

    pub fn address(&self) -> usize {
        self.coarray.window.address()
    }

    fn is_within_team(&self) -> bool {
        !self.coarray.belongs_to(team::initial())
    }

    /// The token for the part that starts at `address`.
    pub fn part(&self, address: usize) -> Token {
        let offset = address - self.address();
        if offset == 0 {
            return Token::of(self);
        }
        Token::of(self.parts.lock().entry(offset).or_insert_with(|| {
            let (bounds, parts) = Default::default();
            Box::new(Self { coarray: self.coarray.tail(offset), variable: None, bounds, parts, ..*self })
        }))
    }
}

pub fn enlist(registered: Box<Registered>) -> Token {
    if registered.is_within_team() {
        WITHIN_TEAMS.fetch_add(1, Relaxed);
    }
    let token = Token::of(&registered);
    let mut in_use = IN_USE.lock();
    let places =
        (in_use.tokens.partition_point(|&other| other < token.value()), in_use.count_up_to(registered.address()));
    in_use.tokens.insert(places.0, token.value());
    in_use.coarrays.insert(places.1, (registered.address(), registered));
    token
}

/// Frees the coarray at `address`.
pub fn release(address: usize) {
    let mut in_use = IN_USE.lock();
    let Ok(place) = in_use.coarrays.binary_search_by_key(&address, |&(start, _)| start) else { return };
    let (_, registered) = in_use.coarrays.remove(place);
    let place = in_use.tokens.binary_search(&Token::of(&registered).value()).expect("every coarray's token is listed");
    in_use.tokens.remove(place);
    // Freeing may come back here, through the hook on `free`.
    drop(in_use);
    if registered.is_within_team() {
        WITHIN_TEAMS.fetch_sub(1, Relaxed);
    }
}

pub fn is_in_use(token: Token) -> bool {
    IN_USE.lock().get(token).is_some()
}

/// Looks at the coarray that holds `address`, if any.
pub fn with_coarray_at<T>(address: usize, look: impl FnOnce(&Registered) -> T) -> Option<T> {
    let in_use = IN_USE.lock();
    let (start, registered) = in_use.coarrays[..in_use.count_up_to(address)].last()?;
    (address - start < registered.coarray.window.bytes().max(1)).then(|| look(registered))
}

/// The descriptor that `slot` is the token of, if that is an allocatable coarray's. A component's token may hold any
/// value, so the value alone proves nothing.
pub fn coarray_descriptor(slot: &Token) -> Option<Descriptor> {
    let in_use = IN_USE.lock();
    let registered = in_use.get(*slot)?;
    let descriptor = std::ptr::from_ref(slot) as usize - registered.variable?.token_offset;
    // SAFETY: the slot lies in a descriptor or a derived type, so the words shortly before it are the program's.
    let data = unsafe { (descriptor as *const usize).read_volatile() };
    // SAFETY: it holds the coarray's address and its token at the right distance, so it is its descriptor.
    (data == registered.address()).then(|| unsafe { Descriptor::at(descriptor) })
}

/// Deallocates the coarrays that `team` allocated, if their variables are still where ALLOCATE found them.
#[inline]
pub fn release_those_of(team: &Team) {
    if WITHIN_TEAMS.load(Relaxed) == 0 {
        return;
    }
    let disown = |registered: &Registered| {
        let Variable { descriptor, token_offset } =
            registered.variable.filter(|_| registered.coarray.belongs_to(team))?;
        let holds = |offset, value| peek(descriptor + offset) == Some(value);
        (holds(0, registered.address()) && holds(token_offset, Token::of(registered).value())).then(|| {
            // SAFETY: both words were just seen to be this coarray's variable.
            unsafe { [0, token_offset].into_iter().for_each(|offset| ((descriptor + offset) as *mut usize).write(0)) };
            DISOWNED.lock().insert(descriptor + token_offset, (descriptor, registered.address()));
            registered.address()
        })
    };
    let addresses: Vec<_> = IN_USE.lock().coarrays.iter().filter_map(|(_, registered)| disown(registered)).collect();
    addresses.into_iter().for_each(release);
}

/// Whether END TEAM has released the coarray of `slot`. Optimised code may not notice that, and deallocate it again.
pub fn was_disowned(slot: &Token) -> bool {
    let former = || DISOWNED.lock().remove(&(std::ptr::from_ref(slot) as usize));
    slot.0.is_none() && former().is_some_and(|(descriptor, data)| [Some(0), Some(data)].contains(&peek(descriptor)))
}
