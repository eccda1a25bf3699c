//! Gets and puts on another host. Small ones are cached or gathered, a scattered one is packed by its owner, and a large
//! one goes straight between the two buffers.

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;

use super::cache::{Cache, LARGEST_GET};
use super::{Debt, Haste, Network};
use crate::message::{Kind, Letter};
use crate::section::Section;
use crate::wire::{pack, unpack};
use crate::{Error, Rank, Result, World, rma, wait};

/// A direct get costs one more system call, and a direct put one more round trip. Each saves two copies.
const DIRECT_GET_BYTES: usize = 48 << 10;
const DIRECT_PUT_BYTES: usize = 512 << 10;

impl Network {
    /// Tells the cache of a change that this process has just sent.
    #[inline]
    fn update_cache(&self, update: impl FnOnce(&mut Cache)) {
        if self.cache_is_in_use.load(Relaxed) {
            update(&mut self.cache.lock());
        }
    }

    pub fn forget(&self, rank: Rank, range: Range<usize>) {
        self.update_cache(|cache| cache.forget(rank, range));
    }

    /// # Safety
    /// As for [`World::get_within`].
    #[inline]
    pub unsafe fn get(
        &self,
        world: &World,
        rank: Rank,
        from: &Section,
        to: *mut u8,
        object: Range<usize>,
    ) -> Result<()> {
        let wanted = from.address()..from.address().saturating_add(from.bytes());
        // SAFETY: the caller vouches for the buffer.
        unsafe {
            if from.is_contiguous()
                && wanted.len() <= LARGEST_GET
                && object.start <= wanted.start
                && wanted.end <= object.end
            {
                self.get_cached(world, rank, wanted.start, std::slice::from_raw_parts_mut(to, wanted.len()), object)
            } else {
                self.fetch(world, rank, from, to)
            }
        }
    }

    #[inline]
    pub fn get_cached(
        &self,
        world: &World,
        rank: Rank,
        address: usize,
        to: &mut [u8],
        object: Range<usize>,
    ) -> Result<()> {
        let mut cache = self.cache.lock();
        if cache.read(rank, address, to, wait::coarse_now()).is_some() {
            return Ok(());
        }
        self.cache_is_in_use.store(true, Relaxed);
        let (range, generation) = (cache.plan(address..address + to.len(), object), cache.generation);
        drop(cache);
        let mut block = Vec::with_capacity(range.len());
        // SAFETY: success means that the block is filled.
        unsafe {
            self.fetch(world, rank, &Section::scalar(range.start, range.len()), block.as_mut_ptr())?;
            block.set_len(range.len());
        }
        to.copy_from_slice(&block[address - range.start..][..to.len()]);
        let mut cache = self.cache.lock();
        if cache.generation == generation {
            cache.insert(rank, range.start, block, wait::coarse_now());
        }
        Ok(())
    }

    unsafe fn fetch(&self, world: &World, rank: Rank, from: &Section, to: *mut u8) -> Result<()> {
        if !from.is_contiguous() || from.bytes() < DIRECT_GET_BYTES {
            // SAFETY: the caller vouches for the buffer.
            return unsafe { world.ask_owner_to_read(rank, from, to) };
        }
        // SAFETY: the caller vouches for the buffer, and this does not return while the transfer can go on.
        let (tag, transfer) =
            unsafe { self.exchange.lock().engine.expect(rank, to as usize..to as usize + from.bytes(), None) };
        let request = pack([from.address(), from.bytes(), tag as usize]);
        // The owner answers only to refuse.
        let outcome = world.notify(rank, Kind::Pour, &[request.as_flattened()], Debt::None).and_then(|()| {
            world.wait(|| {
                let refusal = || self.refusal.lock().take().or(world.check_present(rank).err());
                if transfer.is_complete() { Some(Ok(())) } else { refusal().map(Err) }
            })
        });
        outcome.inspect_err(|_| self.exchange.lock().engine.expect_nothing_from(rank))
    }

    /// Gathers a write of consecutive bytes.
    #[inline]
    pub fn write(&self, world: &World, rank: Rank, address: usize, data: &[u8]) -> Result<()> {
        let mut exchange = self.exchange.lock();
        if exchange.engine.peer(rank).outbox.add_run(address, data) {
            exchange.owe(rank, Debt::Data);
            drop(exchange);
        } else {
            drop(exchange);
            self.write_in_new_packet(world, rank, address, data)?;
        }
        self.update_cache(|cache| cache.patch(rank, address, data));
        Ok(())
    }

    fn write_in_new_packet(&self, world: &World, rank: Rank, address: usize, data: &[u8]) -> Result<()> {
        if data.len() >= DIRECT_PUT_BYTES {
            return self.write_directly(world, rank, address, data);
        }
        let mut exchange = self.room_for(world, rank, false)?;
        exchange.start_packet(rank);
        if exchange.engine.peer(rank).outbox.add_run(address, data) {
            exchange.owe(rank, Debt::Data);
            self.hand_over(world, exchange);
            return Ok(());
        }
        drop(exchange);
        self.write_section(world, rank, &Section::scalar(address, data.len()), data)
    }

    fn write_section(&self, world: &World, rank: Rank, to: &Section, data: &[u8]) -> Result<()> {
        let mut description = Vec::new();
        to.encode(&mut description);
        self.post(world, rank, Kind::Write.label(0), &[&description, data], Debt::Data, Haste::Gathered)
    }

    fn write_directly(&self, world: &World, rank: Rank, address: usize, data: &[u8]) -> Result<()> {
        let receipt = world.new_call();
        let reply = world.request(rank, Kind::Expect, pack([address, data.len(), receipt as usize]).as_flattened())?;
        let ([tag], _) = unpack(&reply).ok_or(Error::BadAddress { rank, address })?;
        let start = data.as_ptr() as usize;
        // SAFETY: this does not return while the transfer can go on.
        let transfer = unsafe { self.exchange.lock().engine.pour(rank, start..start + data.len(), tag as u64) };
        let outcome = world.await_reply(rank, receipt, None, || ()).map(drop);
        world.wait(|| transfer.as_ref().is_none_or(|sent| sent.is_complete() || world.is_gone(rank)).then_some(()));
        outcome.inspect_err(|_| self.exchange.lock().engine.drop_peer(rank))
    }

    /// `data` holds the elements of `to`, and may be reused when this returns.
    pub fn put(&self, world: &World, rank: Rank, to: &Section, data: &[u8]) -> Result<()> {
        if to.is_contiguous() {
            return self.write(world, rank, to.address(), data);
        }
        self.write_section(world, rank, to, data)?;
        self.update_cache(|cache| cache.forget(rank, to.extent().unwrap_or(0..usize::MAX)));
        Ok(())
    }

    /// Serves the start of a direct get.
    pub fn serve_pour(&self, letter: &Letter) -> Option<Vec<u8>> {
        let ([address, bytes, tag], _) = unpack(&letter.body)?;
        let memory = rma::checked(&Section::scalar(address, bytes), rma::Use::Read)?;
        // SAFETY: the memory is there, and nobody may free or change it before the reader has it.
        unsafe { self.exchange.lock().engine.pour(letter.from, memory, tag as u64) };
        Some(Vec::new())
    }

    /// Serves the start of a direct put.
    pub fn serve_expect(&self, letter: &Letter) -> Option<Vec<u8>> {
        let ([address, bytes, receipt], _) = unpack(&letter.body)?;
        let memory = rma::checked(&Section::scalar(address, bytes), rma::Use::Write)?;
        // SAFETY: the memory is there, and nobody may use it before the writer has had its receipt.
        let (tag, _) = unsafe { self.exchange.lock().engine.expect(letter.from, memory, Some(receipt as u64)) };
        Some(pack([tag as usize]).concat())
    }
}
