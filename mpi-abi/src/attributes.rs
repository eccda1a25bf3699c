//! Attributes (MPI 4.0, 7.7), also as MPICH's Fortran bindings reach them (19.3.7).
//!
//! No lock is held during a callback, which may itself use attributes.

use std::collections::BTreeMap;
use std::ffi::c_int;
use std::sync::{Arc, LazyLock, OnceLock};

use mpi_core::mpi::{self, Class, Error, Result};
use parking_lot::Mutex;

use crate::export::{Out, functions, run};
use crate::handle::{COMM_WORLD, Handle, Table};
use crate::object::Kind;
use crate::{errors, names, window};

const KEYVAL_INVALID: Handle = 0x2400_0000;
/// The predefined keys are odd, and Fortran's are one more.
const TAG_UB: Handle = 0x6440_0001;

/// What a value is: an address from C, or else one of Fortran's kinds of integer.
type Form = c_int;
const ADDRESS: Form = 0;

type Copier = unsafe extern "C" fn(Handle, Handle, usize, usize, *mut usize, *mut c_int) -> c_int;
type Deleter = unsafe extern "C" fn(Handle, Handle, usize, usize) -> c_int;
/// These call a callback that is written in Fortran.
type CopyProxy = unsafe extern "C" fn(Copier, Handle, Handle, usize, Form, usize, *mut usize, *mut c_int) -> c_int;
type DeleteProxy = unsafe extern "C" fn(Deleter, Handle, Handle, Form, usize, usize) -> c_int;

struct Keyval {
    kind: Kind,
    copier: Option<Copier>,
    deleter: Option<Deleter>,
    state: usize,
    proxies: OnceLock<(CopyProxy, DeleteProxy)>,
}

#[derive(Clone)]
struct Attribute {
    key: Handle,
    /// It keeps `key` valid after the program has freed that.
    keyval: Arc<Keyval>,
    form: Form,
    /// C reads an integer from Fortran through its address.
    value: Arc<usize>,
}

static KEYVALS: Table<Keyval> = Table::new(KEYVAL_INVALID, Class::Keyval);
/// Each object's, oldest first.
static ATTRIBUTES: Mutex<BTreeMap<Handle, Vec<Attribute>>> = Mutex::new(BTreeMap::new());

/// `MPI_TAG_UB`, `MPI_HOST`, `MPI_IO`, `MPI_WTIME_IS_GLOBAL`, `MPI_UNIVERSE_SIZE`, `MPI_LASTUSEDCODE` and `MPI_APPNUM`.
static OF_COMMUNICATORS: LazyLock<[Option<c_int>; 7]> = LazyLock::new(|| {
    let (no_process, any_process, set) =
        (crate::group::PROC_NULL, crate::messages::ANY_SOURCE, mpi::world().argument_set());
    [Some(c_int::MAX), Some(no_process), Some(any_process), Some(0), None, Some(errors::LAST_CODE), set]
});

fn check_callback(code: c_int) -> Result<()> {
    let failure = || Error::new(Class::Other, format_args!("an attribute's callback returned {code}"));
    (code == 0).then_some(()).ok_or_else(failure)
}

impl Attribute {
    fn seen_as(&self, form: Form) -> usize {
        if form == ADDRESS && self.form != ADDRESS { Arc::as_ptr(&self.value) as usize } else { *self.value }
    }

    fn copy(&self, object: Handle) -> Result<Option<Self>> {
        let Keyval { copier: Some(copier), state, ref proxies, .. } = *self.keyval else { return Ok(None) };
        let (mut value, mut is_kept) = (0, 0);
        // SAFETY: the standard.
        check_callback(unsafe {
            match proxies.get() {
                Some((proxy, _)) => {
                    proxy(copier, object, self.key, state, self.form, *self.value, &mut value, &mut is_kept)
                }
                None => copier(object, self.key, state, self.seen_as(ADDRESS), &mut value, &mut is_kept),
            }
        })?;
        let form = if proxies.get().is_some() { self.form } else { ADDRESS };
        Ok((is_kept != 0).then(|| Self { value: Arc::new(value), form, ..self.clone() }))
    }

    fn delete(&self, object: Handle) -> Result<()> {
        let Keyval { deleter, state, ref proxies, .. } = *self.keyval;
        // SAFETY: the standard.
        check_callback(deleter.map_or(0, |deleter| unsafe {
            match proxies.get() {
                Some((_, proxy)) => proxy(deleter, object, self.key, self.form, *self.value, state),
                None => deleter(object, self.key, self.seen_as(ADDRESS), state),
            }
        }))?;
        ATTRIBUTES.lock().entry(object).or_default().retain(|other| !Arc::ptr_eq(&other.keyval, &self.keyval));
        Ok(())
    }

    fn attach(self, object: Handle) {
        ATTRIBUTES.lock().entry(object).or_default().push(self);
    }
}

fn all_of(object: Handle) -> Vec<Attribute> {
    ATTRIBUTES.lock().get(&object).cloned().unwrap_or_default()
}

/// Gives a duplicate the attributes that their callbacks pass on.
pub fn copy(from: Handle, to: Handle) -> Result<()> {
    all_of(from).iter().try_for_each(|attribute| attribute.copy(from).map(|copy| _ = copy.map(|copy| copy.attach(to))))
}

pub fn delete_all(object: Handle) -> Result<()> {
    while let Some(newest) = all_of(object).pop() {
        newest.delete(object)?;
    }
    ATTRIBUTES.lock().remove(&object);
    Ok(())
}

/// Forgets all about an object that is being freed. Its handle must still be valid, for the callbacks.
pub fn release(object: Handle) -> Result<()> {
    delete_all(object)?;
    names::forget(object);
    errors::forget(object);
    Ok(())
}

fn keyval(kind: Kind, key: Handle) -> Result<Arc<Keyval>> {
    let keyval = Some(KEYVALS.get(key)?).filter(|keyval| keyval.kind == kind);
    keyval.ok_or_else(|| Error::new(Class::Keyval, format_args!("the key {key:#x} is for another kind of object")))
}

fn find(kind: Kind, object: Handle, key: Handle) -> Result<Option<Attribute>> {
    kind.check(object)?;
    let keyval = keyval(kind, key)?;
    Ok(all_of(object).into_iter().find(|attribute| Arc::ptr_eq(&attribute.keyval, &keyval)))
}

fn create(kind: Kind, copier: Option<Copier>, deleter: Option<Deleter>, key: Out<Handle>, state: usize) -> Result<()> {
    key.set(KEYVALS.insert(Keyval { kind, copier, deleter, state, proxies: OnceLock::new() }))
}

fn free(kind: Kind, key: Out<Handle>) -> Result<()> {
    keyval(kind, key.get()?)?;
    KEYVALS.retire(key.get()?)?;
    key.set(KEYVAL_INVALID)
}

fn delete(kind: Kind, object: Handle, key: Handle) -> Result<()> {
    find(kind, object, key)?.map_or(Ok(()), |attribute| attribute.delete(object))
}

fn set(kind: Kind, object: Handle, key: Handle, value: usize, form: Form) -> Result<()> {
    delete(kind, object, key)?;
    Attribute { key, keyval: keyval(kind, key)?, form, value: Arc::new(value) }.attach(object);
    Ok(())
}

fn get(kind: Kind, object: Handle, key: Handle, value: Out<usize>, flag: Out<c_int>, form: Form) -> Result<()> {
    kind.check(object)?;
    let (in_c, is_fortran) = (key.wrapping_sub(1) | 1, key % 2 == 0);
    let of_communicators = OF_COMMUNICATORS.get(in_c.wrapping_sub(TAG_UB) as usize / 2);
    let found = match (kind, of_communicators) {
        (Kind::Comm, Some(number)) if is_fortran => number.map(|number| number as usize),
        (Kind::Comm, Some(number)) => number.as_ref().map(|number| std::ptr::from_ref(number) as usize),
        (Kind::Win, _) if (window::BASE..=window::MODEL).contains(&in_c) => {
            // SAFETY: but for the base, these are addresses of numbers that live as long as the window.
            window::predefined_attribute(object, in_c)?.map(|value| unsafe {
                match in_c {
                    _ if !is_fortran || in_c == window::BASE => value,
                    window::SIZE => *(value as *const usize),
                    _ => *(value as *const c_int) as usize,
                }
            })
        }
        _ => find(kind, object, key)?.map(|attribute| attribute.seen_as(form)),
    };
    flag.set(found.is_some().into())?;
    found.map_or(Ok(()), |found| value.set(found))
}

macro_rules! family {
    ($kind:ident: $create:ident $free:ident $set:ident $get:ident $delete:ident) => {
        functions! {
            fn $create(copier: Option<Copier>, deleter: Option<Deleter>, key: Out<Handle>, state: usize) {
                create(Kind::$kind, copier, deleter, key, state)
            }
            fn $free(key: Out<Handle>) {
                free(Kind::$kind, key)
            }
            fn $set(object: Handle, key: Handle, value: usize) on object {
                set(Kind::$kind, object, key, value, ADDRESS)
            }
            fn $get(object: Handle, key: Handle, value: Out<usize>, flag: Out<c_int>) on object {
                get(Kind::$kind, object, key, value, flag, ADDRESS)
            }
            fn $delete(object: Handle, key: Handle) on object {
                delete(Kind::$kind, object, key)
            }
        }
    };
}

/// MPICH's Fortran bindings call these, in order to name the form of the value.
macro_rules! from_fortran {
    ($kind:ident: $set:ident $get:ident) => {
        const _: () = {
            #[unsafe(export_name = concat!("MPII_", stringify!($set)))]
            extern "C" fn set_from_fortran(object: Handle, key: Handle, value: usize, form: Form) -> c_int {
                run(object, concat!("MPI_", stringify!($set)), || set(Kind::$kind, object, key, value, form))
            }

            #[unsafe(export_name = concat!("MPII_", stringify!($get)))]
            extern "C" fn get_from_fortran(
                object: Handle,
                key: Handle,
                value: Out<usize>,
                flag: Out<c_int>,
                form: Form,
            ) -> c_int {
                run(object, concat!("MPI_", stringify!($get)), || get(Kind::$kind, object, key, value, flag, form))
            }
        };
    };
}

family!(Comm: Comm_create_keyval Comm_free_keyval Comm_set_attr Comm_get_attr Comm_delete_attr);
family!(Win: Win_create_keyval Win_free_keyval Win_set_attr Win_get_attr Win_delete_attr);
family!(Type: Type_create_keyval Type_free_keyval Type_set_attr Type_get_attr Type_delete_attr);
// The deprecated names (MPI 4.0, 16.1).
family!(Comm: Keyval_create Keyval_free Attr_put Attr_get Attr_delete);

from_fortran!(Comm: Comm_set_attr Comm_get_attr);
from_fortran!(Win: Win_set_attr Win_get_attr);
from_fortran!(Type: Type_set_attr Type_get_attr);

#[unsafe(no_mangle)]
extern "C" fn MPII_Keyval_set_proxy(key: Handle, copy: CopyProxy, delete: DeleteProxy) {
    run(COMM_WORLD, "MPII_Keyval_set_proxy", || KEYVALS.get(key).map(|keyval| _ = keyval.proxies.set((copy, delete))));
}

/// `MPI_COMM_DUP_FN` and its like.
#[unsafe(no_mangle)]
extern "C" fn MPIR_Dup_fn(_: Handle, _: Handle, _: usize, value: usize, copy: Out<usize>, flag: Out<c_int>) -> c_int {
    copy.set(value).and(flag.set(1)).map_or_else(|error| error.class as c_int, |()| 0)
}
