//! Completion of requests (MPI 4.0, 3.7 to 3.9).

use std::ffi::c_int;
use std::sync::Arc;

use mpi_core::mpi::matching::{self, Request};
use mpi_core::mpi::{Class, Error, Result, Status};
use parking_lot::Mutex;

use crate::comm::Held;
use crate::export::{Out, RawStatus, functions, list, list_mut};
use crate::handle::{Handle, Table, UNDEFINED};
use crate::messages::{ANY_SOURCE, ANY_TAG, Plan};

pub const REQUEST_NULL: Handle = 0x2c00_0000;
const EMPTY: Status = Status { source: ANY_SOURCE as usize, tag: ANY_TAG, bytes: 0 };

struct Entry {
    /// Its handler gets the request's errors. Those of files and windows have none, as they start complete.
    comm: Option<Held>,
    active: Option<Request>,
    /// Only a persistent request has one.
    plan: Option<Plan>,
    is_cancelled: bool,
}

static REQUESTS: Table<Mutex<Entry>> = Table::new(REQUEST_NULL, Class::Request);

impl Entry {
    fn blame(&self, error: Error) -> Error {
        Held::blame(self.comm.as_ref(), error)
    }

    /// # Safety
    /// The standard.
    unsafe fn start(&mut self) -> Result<()> {
        let Self { active: active @ None, plan: Some(plan), .. } = self else {
            return Err(Error::new(Class::Request, "the request is active, or is not persistent"));
        };
        // SAFETY: the caller vouches for it.
        *active = Some(unsafe { plan.start() }?);
        Ok(())
    }
}

pub fn add(comm: Option<Held>, active: Option<Request>, plan: Option<Plan>) -> Handle {
    REQUESTS.insert(Mutex::new(Entry { comm, active, plan, is_cancelled: false }))
}

/// The request of an access to a file or a window, whose status has `bytes`.
pub fn completed(bytes: usize) -> Handle {
    add(None, Some(Request::Complete(Ok(Status { bytes, ..EMPTY }))), None)
}

/// The status of a null or inactive request, in which the error field is defined too.
///
/// # Safety
/// The standard.
unsafe fn set_empty(status: *mut RawStatus) {
    // SAFETY: the caller vouches for it.
    unsafe {
        RawStatus::set(status, EMPTY);
        RawStatus::set_error(status, 0);
    }
}

/// # Safety
/// The standard.
unsafe fn report(status: *mut RawStatus, outcome: Result<Status>, is_cancelled: bool) -> Result<()> {
    // SAFETY: the caller vouches for it.
    unsafe {
        RawStatus::set_outcome(status, outcome)?;
        RawStatus::at(status).into_iter().for_each(|status| status.count_high |= u32::from(is_cancelled));
    }
    Ok(())
}

/// The requests of one call.
struct Batch<'a> {
    handles: &'a mut [Handle],
    /// Those that are active, with their indices.
    active: Vec<(usize, Arc<Mutex<Entry>>)>,
}

/// How many requests a call needs to be complete.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Need {
    All,
    One,
    Some,
}

impl<'a> Batch<'a> {
    fn new(handles: &'a mut [Handle]) -> Result<Self> {
        let named = handles.iter().enumerate().filter(|&(_, &handle)| handle != REQUEST_NULL);
        let mut active =
            named.map(|(index, &handle)| Ok((index, REQUESTS.get(handle)?))).collect::<Result<Vec<_>>>()?;
        active.retain(|(_, entry)| entry.lock().active.is_some());
        Ok(Self { handles, active })
    }

    /// Keeps just the requests to finish. Returns false if it does not `wait` and the need is not met.
    fn select(&mut self, need: Need, wait: bool) -> bool {
        let is_complete = |(_, entry): &(usize, Arc<Mutex<Entry>>)| {
            entry.lock().active.as_mut().is_none_or(|request| request.test().is_some())
        };
        // A wait ends when nothing more can come. Finishing such a request then gives its error.
        let is_lost = |(_, entry): &(usize, Arc<Mutex<Entry>>)| {
            wait && entry.lock().active.as_ref().is_some_and(Request::is_deserted)
        };
        let mut known = 0;
        let mut is_met = || match need {
            Need::All => {
                known += self.active[known..].iter().take_while(|entry| is_complete(entry) || is_lost(entry)).count();
                known == self.active.len()
            }
            // In this order, since `is_lost` takes in messages, which may complete another request.
            _ => self.active.iter().all(is_lost) || self.active.iter().any(is_complete),
        };
        if wait {
            matching::wait(|| is_met().then_some(()));
        } else {
            matching::poll();
            if !is_met() {
                return false;
            }
        }
        if need != Need::All && self.active.iter().any(is_complete) {
            self.active.retain(is_complete);
        }
        self.active.truncate(if need == Need::One { 1 } else { usize::MAX });
        true
    }

    /// Finishes the selected requests. `place` gives a status's index from the request's index and its turn.
    ///
    /// Their error fields change only if the call gives `MPI_ERR_IN_STATUS` (MPI 4.0, 3.2.5).
    unsafe fn finish(
        self,
        statuses: *mut RawStatus,
        has_one_status: bool,
        place: impl Fn(usize, usize) -> usize,
    ) -> Result<()> {
        let status_of = |index, turn| {
            if statuses as usize > 1 { statuses.wrapping_add(place(index, turn)) } else { statuses }
        };
        let mut failures = Vec::new();
        for (turn, &(index, ref entry)) in self.active.iter().enumerate() {
            let entry = &mut *entry.lock();
            let outcome = entry.active.take().map_or(Ok(EMPTY), Request::wait);
            let is_cancelled = std::mem::take(&mut entry.is_cancelled);
            // SAFETY: the standard.
            let outcome = unsafe { report(status_of(index, turn), outcome, is_cancelled) };
            failures.extend(outcome.err().map(|error| (turn, error)));
            if entry.plan.is_none() {
                REQUESTS.remove(std::mem::replace(&mut self.handles[index], REQUEST_NULL))?;
            }
        }
        let Some((first, mut error)) = failures.first().cloned() else { return Ok(()) };
        if !has_one_status {
            let mut failures = failures.iter().peekable();
            for (turn, &(index, _)) in self.active.iter().enumerate() {
                let failure = failures.next_if(|(failed, _)| *failed == turn);
                // SAFETY: the standard.
                unsafe {
                    RawStatus::set_error(status_of(index, turn), failure.map_or(0, |(_, error)| error.class as c_int))
                };
            }
            error.class = Class::InStatus;
        }
        Err(self.active[first].1.lock().blame(error))
    }
}

/// A call without a `flag` waits.
unsafe fn complete_all(handles: &mut [Handle], flag: Option<Out<c_int>>, statuses: *mut RawStatus) -> Result<()> {
    let mut batch = Batch::new(handles)?;
    let is_met = batch.select(Need::All, flag.is_none());
    flag.map_or(Ok(()), |flag| flag.set(is_met.into()))?;
    if !is_met {
        return Ok(());
    }
    // SAFETY: the standard.
    unsafe {
        let mut active = batch.active.iter().map(|(index, _)| index).peekable();
        let idle =
            (0..batch.handles.len()).filter(|index| statuses as usize > 1 && active.next_if_eq(&index).is_none());
        idle.for_each(|index| set_empty(statuses.add(index)));
        batch.finish(statuses, false, |index, _| index)
    }
}

unsafe fn complete_one(
    handles: &mut [Handle],
    index: Option<Out<c_int>>,
    flag: Option<Out<c_int>>,
    status: *mut RawStatus,
) -> Result<()> {
    let mut batch = Batch::new(handles)?;
    let is_met = batch.select(Need::One, flag.is_none());
    flag.map_or(Ok(()), |flag| flag.set(is_met.into()))?;
    index.map_or(Ok(()), |index| {
        index.set(batch.active.first().filter(|_| is_met).map_or(UNDEFINED, |first| first.0 as c_int))
    })?;
    if !is_met {
        return Ok(());
    }
    // SAFETY: the standard.
    unsafe {
        if batch.active.is_empty() {
            set_empty(status);
        }
        batch.finish(status, true, |_, _| 0)
    }
}

unsafe fn complete_some(
    handles: &mut [Handle],
    wait: bool,
    found: Out<c_int>,
    indices: *mut c_int,
    statuses: *mut RawStatus,
) -> Result<()> {
    let mut batch = Batch::new(handles)?;
    if batch.active.is_empty() || !batch.select(Need::Some, wait) {
        return found.set(if batch.active.is_empty() { UNDEFINED } else { 0 });
    }
    found.set(batch.active.len() as c_int)?;
    // SAFETY: the standard.
    unsafe {
        list_mut(indices, batch.active.len() as c_int)?
            .iter_mut()
            .zip(&batch.active)
            .for_each(|(to, (index, _))| *to = *index as c_int);
        batch.finish(statuses, false, |_, turn| turn)
    }
}

unsafe fn start(handle: Handle) -> Result<()> {
    let entry = REQUESTS.get(handle)?;
    let entry = &mut *entry.lock();
    // SAFETY: the standard.
    unsafe { entry.start() }.map_err(|error| entry.blame(error))
}

functions! {
    fn Wait(request: *mut Handle, status: *mut RawStatus) {
        complete_one(list_mut(request, 1)?, None, None, status)
    }
    fn Test(request: *mut Handle, flag: Out<c_int>, status: *mut RawStatus) {
        complete_one(list_mut(request, 1)?, None, Some(flag), status)
    }
    fn Waitany(count: c_int, requests: *mut Handle, index: Out<c_int>, status: *mut RawStatus) {
        complete_one(list_mut(requests, count)?, Some(index), None, status)
    }
    fn Testany(count: c_int, requests: *mut Handle, index: Out<c_int>, flag: Out<c_int>, status: *mut RawStatus) {
        complete_one(list_mut(requests, count)?, Some(index), Some(flag), status)
    }
    fn Waitall(count: c_int, requests: *mut Handle, statuses: *mut RawStatus) {
        complete_all(list_mut(requests, count)?, None, statuses)
    }
    fn Testall(count: c_int, requests: *mut Handle, flag: Out<c_int>, statuses: *mut RawStatus) {
        complete_all(list_mut(requests, count)?, Some(flag), statuses)
    }
    fn Waitsome(count: c_int, requests: *mut Handle, found: Out<c_int>, indices: *mut c_int, statuses: *mut RawStatus) {
        complete_some(list_mut(requests, count)?, true, found, indices, statuses)
    }
    fn Testsome(count: c_int, requests: *mut Handle, found: Out<c_int>, indices: *mut c_int, statuses: *mut RawStatus) {
        complete_some(list_mut(requests, count)?, false, found, indices, statuses)
    }
    fn Request_get_status(request: Handle, flag: Out<c_int>, status: *mut RawStatus) {
        matching::poll();
        let entry = (request != REQUEST_NULL).then(|| REQUESTS.get(request)).transpose()?;
        let mut entry = entry.as_ref().map(|entry| entry.lock());
        let Some(entry) = entry.as_deref_mut().filter(|entry| entry.active.is_some()) else {
            set_empty(status);
            return flag.set(1);
        };
        let Some(outcome) = entry.active.as_mut().and_then(Request::test).cloned() else { return flag.set(0) };
        flag.set(1)?;
        report(status, outcome, entry.is_cancelled).map_err(|error| entry.blame(error))
    }
    fn Request_free(request: Out<Handle>) {
        REQUESTS.remove(request.get()?).and_then(|_| request.set(REQUEST_NULL))
    }
    fn Start(request: Out<Handle>) {
        start(request.get()?)
    }
    fn Startall(count: c_int, requests: *const Handle) {
        list(requests, count)?.iter().try_for_each(|&request| start(request))
    }
    fn Cancel(request: Out<Handle>) {
        let entry = REQUESTS.get(request.get()?)?;
        let entry = &mut *entry.lock();
        entry.is_cancelled |= entry.active.as_mut().is_some_and(Request::cancel);
        Ok(())
    }
    /// Fortran's array of integers has the same layout.
    fn Status_c2f(status: *mut RawStatus, integers: Out<RawStatus>) {
        integers.set(RawStatus::get(status)?)
    }
    fn Status_f2c(integers: *mut RawStatus, status: Out<RawStatus>) {
        status.set(RawStatus::get(integers)?)
    }
    fn Test_cancelled(status: *mut RawStatus, flag: Out<c_int>) {
        flag.set((RawStatus::get(status)?.count_high & 1) as c_int)
    }
}
