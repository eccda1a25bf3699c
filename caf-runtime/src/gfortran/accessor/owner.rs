//! Has the image that owns the data run an accessor, which is right wherever that data lies.

use std::ptr;

use mpi_core::Rank;
use mpi_core::section::{self, Section};
use mpi_core::wire::{Reader, Writer, pack};

use super::call::{Call, Context, Faulted};
use super::{fault, isolation, registry};
use crate::coarray::{self, Memory};
use crate::error::{Error, Result, image_number};
use crate::gfortran::descriptor::{Descriptor, Dimension, Header, OwnedDescriptor};
use crate::gfortran::memory;
use crate::malloc;
use crate::runtime::world;
use crate::transfer::{self, Operand};

mod request {
    pub const GET_SCALAR: usize = 0;
    pub const GET_ARRAY: usize = 1;
    pub const PUT: usize = 2;
    pub const IS_PRESENT: usize = 3;
    pub const ISOLATE: usize = 4;
    /// Frees the result of a `GET_ARRAY`.
    pub const RELEASE: usize = 5;
}

/// A larger array is not sent in a message: the other side gets it from where it lies, which saves three copies.
const MESSAGE_BYTES: usize = 128 << 10;

/// Whether `section` is to be got by the other side. If so this appends its address, and otherwise 0.
fn offer(message: &mut Writer, section: &Section) -> bool {
    let stays = section.is_contiguous() && section.bytes() > MESSAGE_BYTES;
    message.words([if stays { section.address() } else { 0 }, section.bytes()]);
    stays
}

/// A call that `rank` is to run.
pub struct Remote<'a> {
    pub rank: Rank,
    pub call: &'a Call<'a>,
    pub context_bytes: usize,
}

pub fn bad_reference(rank: Rank) -> Error {
    let image = image_number(rank);
    Error::invalid(format_args!("the data is out of bounds, or in a component that is not allocated, on image {image}"))
}

/// Appends the elements of `section`, packed.
fn write_elements(message: &mut Writer, section: &Section) {
    // SAFETY: callers pass this process's memory, and the copy fills all the room that it is given.
    unsafe {
        message.filled(section.bytes(), |room| {
            section::copy(&Section::contiguous(room as usize, section.item(), section.count()), section);
        });
    }
}

/// A descriptor of the same shape as `shape` for packed elements at `data`, with lower bounds of 1.
fn packed_like(storage: &mut OwnedDescriptor, shape: &[u8], data: usize) -> Descriptor {
    let mut original = OwnedDescriptor::from_bytes(shape);
    let mut copy = storage.copy_of(original.get());
    copy.describe_packed(data, 1, original.get().dimensions().iter().map(|dimension| dimension.extent()));
    copy
}

impl Remote<'_> {
    fn message(&self, request: usize) -> Writer {
        let (call, mut message) = (self.call, Writer::default());
        message.words([request, call.accessor.hash as usize, call.base, call.context.original]);
        message.words([call.length.copied().unwrap_or(0)]);
        message.bytes(call.descriptor.as_ref().map_or(&[], Descriptor::bytes));
        write_elements(&mut message, &Section::scalar(call.context.values, self.context_bytes));
        message
    }

    unsafe fn ask(&self, request: usize, operands: impl FnOnce(&mut Writer)) -> Result<Vec<u8>> {
        let mut message = self.message(request);
        operands(&mut message);
        let reply = world().call(self.rank, message.as_bytes())?;
        if reply.is_empty() { Err(bad_reference(self.rank)) } else { Ok(reply) }
    }

    /// Passes up to `bytes` of the scalar to `use_value`, with the length of a string.
    pub unsafe fn get_scalar<T>(
        &self,
        bytes: usize,
        length: usize,
        use_value: impl FnOnce(&[u8], usize) -> T,
    ) -> Result<T> {
        // SAFETY: the caller vouches for the call.
        let reply = unsafe { self.ask(request::GET_SCALAR, |message| message.words([bytes, length])) }?;
        let mut reply = Reader::new(&reply);
        let [length] = reply.words();
        Ok(use_value(reply.bytes(), length))
    }

    /// Fills the array that `to` describes, or allocates it if it has no data.
    pub unsafe fn get_array(&self, mut to: Descriptor, length: &mut usize) -> Result<()> {
        // SAFETY: the caller vouches for the call.
        let reply = unsafe {
            self.ask(request::GET_ARRAY, |message| {
                message.words([*length]);
                message.bytes(to.bytes());
            })
        }?;
        let mut reply = Reader::new(&reply);
        let [new_length, address, bytes] = reply.words();
        *length = new_length;
        let mut shape = OwnedDescriptor::from_bytes(reply.bytes());
        if to.header().data == 0 {
            let block = malloc::allocate_for_program(bytes.max(1));
            if block.is_null() {
                return Err(coarray::no_memory(bytes));
            }
            *to.header_mut() = *shape.get().header();
            to.describe_packed(block as usize, 1, shape.get().dimensions().iter().map(|dimension| dimension.extent()));
        }
        let (to, element) = (to.section(), to.element(0));
        if to.bytes() != bytes {
            return Err(bad_reference(self.rank));
        }
        let (rank, data) =
            if address == 0 { (world().rank(), reply.bytes().as_ptr() as usize) } else { (self.rank, address) };
        let from =
            Operand { rank, section: &Section::contiguous(data, to.item(), to.count()), element, object: [0; 2] };
        // SAFETY: both have the same size, and the owner keeps its block until it is told.
        unsafe { transfer::assign(world(), Operand::local(world(), &to, element), from)? };
        if address != 0 {
            world().call_to_write(self.rank, &[pack([request::RELEASE, address]).as_flattened()], true)?;
        }
        Ok(())
    }

    /// `shape` is the descriptor of `data`, unless that is a scalar.
    pub unsafe fn put(&self, shape: Option<Descriptor>, data: &Section, length: usize) -> Result<()> {
        let mut message = self.message(request::PUT);
        message.words([length]);
        message.bytes(shape.as_ref().map_or(&[], Descriptor::bytes));
        let stays = offer(&mut message, data);
        let in_place = if stays {
            &[][..]
        } else if data.is_contiguous() && data.bytes() > 0 {
            message.announce_bytes(data.bytes());
            // SAFETY: the caller vouches for the data.
            unsafe { std::slice::from_raw_parts(data.address() as *const u8, data.bytes()) }
        } else {
            write_elements(&mut message, data);
            &[]
        };
        // Values with no room for a descriptor cannot send the receiver back for a vector subscript that has changed.
        let may_lag = !stays && self.context_bytes < size_of::<Header>() + size_of::<Dimension>();
        world().call_to_write(self.rank, &[message.as_bytes(), in_place], may_lag).map_err(|error| match error {
            mpi_core::Error::BadAddress { .. } => bad_reference(self.rank),
            error => error.into(),
        })
    }

    pub unsafe fn is_present(&self, is_scalar: bool) -> Result<bool> {
        // SAFETY: the caller vouches for the call.
        let reply = unsafe { self.ask(request::IS_PRESENT, |message| message.words([is_scalar.into()])) }?;
        Ok(Reader::new(&reply).words() == [1])
    }
}

pub fn ask_for_isolation(rank: Rank) -> Result<Vec<u8>> {
    let mut message = Writer::default();
    message.words([request::ISOLATE]);
    Ok(world().call(rank, message.as_bytes())?)
}

/// Answers another image. An empty reply means that the accessor met a bad address.
pub fn answer(caller: Rank, message: &[u8]) -> Vec<u8> {
    let (mut message, mut reply) = (Reader::new(message), Writer::default());
    let [request] = message.words();
    if request == request::ISOLATE {
        return isolation::describe_self();
    }
    if request == request::RELEASE {
        // SAFETY: the caller has finished with the block that `serve_get_array` kept.
        unsafe { malloc::free_for_program(message.words::<1>()[0] as *mut u8) };
        return vec![1];
    }
    let [hash, base, original, length] = message.words();
    let mut descriptor = Some(message.bytes()).filter(|bytes| !bytes.is_empty()).map(OwnedDescriptor::from_bytes);
    let call = Call {
        accessor: registry::by_hash(hash as i32),
        context: Context { values: message.bytes().as_ptr() as usize, original, caller },
        base,
        descriptor: descriptor.as_mut().map(OwnedDescriptor::get),
        length: Some(&length),
        guarded: fault::is_handled(),
    };
    // SAFETY: an image of this job made the request for a statement on this process's part of a coarray.
    let outcome = unsafe {
        match request {
            request::GET_SCALAR => serve_get_scalar(&call, message, &mut reply),
            request::GET_ARRAY => serve_get_array(&call, message, &mut reply),
            request::PUT => serve_put(&call, message).map(|()| reply.words([1])),
            _ => call.is_present(message.words() == [1]).map(|present| reply.words([present.into()])),
        }
    };
    outcome.map_or(Vec::new(), |()| reply.into_bytes())
}

unsafe fn serve_get_scalar(call: &Call, mut message: Reader, reply: &mut Writer) -> std::result::Result<(), Faulted> {
    let ([bytes, mut length], mut address) = (message.words(), 0usize);
    // SAFETY: the request says that it is a getter of a scalar.
    let allocated = unsafe { call.get(&raw mut address as usize, &raw mut length)? };
    if bytes > 0 && !memory::is_readable(address) {
        return Err(Faulted);
    }
    reply.words([length]);
    write_elements(reply, &Section::scalar(address, memory::readable_bytes(address, bytes)));
    // SAFETY: the getter has handed over the block.
    unsafe { malloc::free_for_program(if allocated { address as *mut u8 } else { ptr::null_mut() }) };
    Ok(())
}

unsafe fn serve_get_array(call: &Call, mut message: Reader, reply: &mut Writer) -> std::result::Result<(), Faulted> {
    let ([mut length], shape) = (message.words(), message.bytes());
    let mut storage = OwnedDescriptor::from_bytes(shape);
    let mut buffer = storage.get();
    if buffer.header().data != 0 {
        let block = malloc::allocate_for_program((buffer.count() * buffer.header().element_bytes).max(1));
        buffer = packed_like(&mut storage, shape, block as usize);
    }
    // SAFETY: the request says that it is a getter of an array.
    let outcome = unsafe { call.get(buffer.address(), &raw mut length) }.map(|_| {
        reply.words([length]);
        let stays = offer(reply, &buffer.section());
        reply.bytes(buffer.bytes());
        if !stays {
            write_elements(reply, &buffer.section());
        }
        stays
    });
    if !matches!(outcome, Ok(true)) {
        // SAFETY: the block is ours or the getter's, and its contents have been copied.
        unsafe { malloc::free_for_program(buffer.header().data as *mut u8) };
    }
    outcome.map(drop)
}

unsafe fn serve_put(call: &Call, mut message: Reader) -> std::result::Result<(), Faulted> {
    let ([length], shape, [address, bytes]) = (message.words(), message.bytes(), message.words());
    let copy = (address != 0).then(|| Memory::allocate(bytes, 1, false).ok_or(Faulted)).transpose()?;
    let data = copy.as_ref().map_or_else(|| message.bytes().as_ptr() as usize, |(_, data)| *data);
    if address != 0 {
        // SAFETY: the copy has that size, and the caller waits.
        unsafe { world().get(call.context.caller, &Section::scalar(address, bytes), data as *mut u8) }
            .map_err(|_| Faulted)?;
    }
    let mut storage = OwnedDescriptor::unset();
    let buffer = if shape.is_empty() { data } else { packed_like(&mut storage, shape, data).address() };
    // SAFETY: the request says that it is a receiver of that shape.
    unsafe { call.put(buffer, Some(&length)) }
}
