//! MPICH's handles: 32 bits, of which the top two say whether it is predefined and the next four give its kind.

use std::sync::Arc;

use mpi_core::mpi::{Class, Error, Result};
use parking_lot::Mutex;

pub type Handle = i32;

pub const COMM_NULL: Handle = 0x0400_0000;
pub const COMM_WORLD: Handle = 0x4400_0000;
pub const COMM_SELF: Handle = 0x4400_0001;
pub const UNDEFINED: i32 = -32766;

const CREATED: Handle = i32::MIN;
const INDEX: Handle = (1 << 26) - 1;

struct Entries<T> {
    predefined: Vec<(Handle, Arc<T>)>,
    created: Vec<Option<Arc<T>>>,
    free: Vec<usize>,
    /// Those that the program has freed while something else used them.
    retired: Vec<usize>,
}

/// The objects of one kind.
pub struct Table<T> {
    null: Handle,
    class: Class,
    entries: Mutex<Entries<T>>,
}

impl<T> Table<T> {
    /// `null` is the kind's null handle, and `class` the error for one that is not valid.
    pub const fn new(null: Handle, class: Class) -> Self {
        Self {
            null,
            class,
            entries: Mutex::new(Entries {
                predefined: Vec::new(),
                created: Vec::new(),
                free: Vec::new(),
                retired: Vec::new(),
            }),
        }
    }

    pub fn define(&self, handle: Handle, object: Arc<T>) {
        self.entries.lock().predefined.push((handle, object));
    }

    pub fn insert(&self, object: T) -> Handle {
        self.insert_arc(Arc::new(object))
    }

    pub fn insert_arc(&self, object: Arc<T>) -> Handle {
        let entries = &mut *self.entries.lock();
        let index = entries.free.pop().unwrap_or(entries.created.len());
        entries.created.resize_with(entries.created.len().max(index + 1), || None);
        entries.created[index] = Some(object);
        CREATED | self.null | index as Handle
    }

    #[inline]
    fn index(&self, handle: Handle) -> Option<usize> {
        (handle & !INDEX == CREATED | self.null).then_some((handle & INDEX) as usize)
    }

    #[cold]
    fn invalid(&self, handle: Handle) -> Error {
        let problem = if handle == self.null { "is null" } else { "is not valid here" };
        Error::new(self.class, format_args!("the {:?} handle {handle:#x} {problem}", self.class))
    }

    #[inline]
    pub fn get(&self, handle: Handle) -> Result<Arc<T>> {
        let entries = self.entries.lock();
        let object = match self.index(handle) {
            Some(index) => entries.created.get(index).and_then(Option::as_ref),
            None => entries.predefined.iter().find(|(known, _)| *known == handle).map(|(_, object)| object),
        };
        object.cloned().ok_or_else(|| self.invalid(handle))
    }

    /// A predefined object cannot be removed.
    pub fn remove(&self, handle: Handle) -> Result<Arc<T>> {
        let entries = &mut *self.entries.lock();
        let removed = self.index(handle).and_then(|index| Some((index, entries.created.get_mut(index)?.take()?)));
        let (index, object) = removed.ok_or_else(|| self.invalid(handle))?;
        entries.free.push(index);
        Ok(object)
    }

    /// As [`Self::remove`], but the handle stays valid for as long as something else holds the object.
    pub fn retire(&self, handle: Handle) -> Result<()> {
        let Entries { created, free, retired, .. } = &mut *self.entries.lock();
        let is_live = |index: &usize| created.get(*index).is_some_and(Option::is_some) && !retired.contains(index);
        retired.push(self.index(handle).filter(is_live).ok_or_else(|| self.invalid(handle))?);
        free.extend(
            retired.extract_if(.., |index| created[*index].take_if(|object| Arc::strong_count(object) == 1).is_some()),
        );
        Ok(())
    }

    pub fn is_retired(&self, handle: Handle) -> bool {
        self.index(handle).is_some_and(|index| self.entries.lock().retired.contains(&index))
    }
}
