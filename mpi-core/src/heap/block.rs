//! The header in front of every block, which says where the block returns to.

use std::ptr::NonNull;

pub const HEADER: usize = size_of::<Header>();
pub const MIN_ALIGN: usize = 16;
/// The class of a block that no thread's cache takes.
pub const UNCACHED: u8 = 0;

/// Marks a block in use, so that a second release or an overrun is noticed.
const LIVE: u32 = 0xcaf0_b10c;
const IN_PAGES: u8 = u8::MAX;
const IN_BLOCK: u8 = u8::MAX - 1;

#[repr(C, align(16))]
struct Header {
    capacity: usize,
    mark: u32,
    class: u8,
    /// An arena's index, `IN_PAGES` or `IN_BLOCK`.
    home: u8,
    /// The distance back to the start of the allocation, of the pages, or of the outer block's data.
    offset: u16,
}

/// The capacity of a block in use, if these two words, from any process, are its header.
pub fn capacity_of(words: [usize; 2]) -> Option<usize> {
    // SAFETY: any bits are a header, and the sizes agree.
    let header: Header = unsafe { std::mem::transmute(words) };
    (header.mark == LIVE).then_some(header.capacity)
}

pub enum Home {
    Arena(u8),
    Pages,
    /// The block is the aligned part of this larger one.
    Within(Block),
}

/// The address of a block's data. Whoever holds one has the sole use of the block and its header.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Block(NonNull<u8>);

impl Block {
    /// # Safety
    /// `data` is aligned to 16 bytes. The `HEADER` bytes before it and `capacity` after are the caller's to give.
    unsafe fn create(data: usize, capacity: usize, class: u8, home: u8, offset: usize) -> Self {
        // SAFETY: the caller gives us this memory.
        unsafe {
            let block = Self(NonNull::new_unchecked(data as *mut u8));
            block.header().write(Header { capacity, mark: LIVE, class, home, offset: offset as u16 });
            block
        }
    }

    /// # Safety
    /// `start` is a fresh allocation of `offset + capacity` bytes from that arena, and a header fits in `offset`.
    pub unsafe fn in_arena(start: NonNull<u8>, offset: usize, capacity: usize, class: u8, arena: u8) -> Self {
        // SAFETY: the allocation holds the header and the data.
        unsafe { Self::create(start.as_ptr() as usize + offset, capacity, class, arena, offset) }
    }

    /// # Safety
    /// The caller took `pages`. `offset` is a positive multiple of 16, below their length and 64 KiB.
    pub unsafe fn in_pages(pages: std::ops::Range<usize>, offset: usize) -> Self {
        // SAFETY: the pages hold the header and the data.
        unsafe { Self::create(pages.start + offset, pages.len() - offset, UNCACHED, IN_PAGES, offset) }
    }

    /// Takes back a block from the program, and aborts if it is not in use.
    ///
    /// # Safety
    /// `data` came from this heap.
    pub unsafe fn from_data(data: NonNull<u8>) -> Self {
        // SAFETY: the caller's promise is the same.
        unsafe { Self::if_live(data) }.unwrap_or_else(|| {
            super::complain("caf-runtime: memory was freed twice, was never allocated, or an array overran into it\n");
            std::process::abort()
        })
    }

    /// # Safety
    /// `data` came from this heap.
    #[inline(always)]
    pub unsafe fn if_live(data: NonNull<u8>) -> Option<Self> {
        let block = Self(data);
        (block.fields().mark == LIVE).then_some(block)
    }

    /// The part of this block that starts at a multiple of `align`.
    pub fn aligned(self, align: usize) -> Self {
        let offset = self.address().wrapping_neg() & (align - 1);
        if offset == 0 {
            return self;
        }
        // SAFETY: `offset` is at least 16, so the inner header lies in this block's data.
        unsafe { Self::create(self.address() + offset, self.capacity() - offset, UNCACHED, IN_BLOCK, offset) }
    }

    #[inline(always)]
    fn header(self) -> *mut Header {
        self.0.as_ptr().wrapping_sub(HEADER).cast()
    }

    #[inline(always)]
    fn fields(&self) -> &Header {
        // SAFETY: every block has a header, which only its holder uses.
        unsafe { &*self.header() }
    }

    #[inline(always)]
    pub fn data(self) -> NonNull<u8> {
        self.0
    }

    pub fn address(self) -> usize {
        self.0.as_ptr() as usize
    }

    pub fn capacity(self) -> usize {
        self.fields().capacity
    }

    pub fn offset(self) -> usize {
        self.fields().offset.into()
    }

    #[inline(always)]
    pub fn class(self) -> u8 {
        self.fields().class
    }

    pub fn home(self) -> Home {
        match self.fields().home {
            IN_PAGES => Home::Pages,
            // SAFETY: `aligned` put this block that far into the outer one.
            IN_BLOCK => Home::Within(Self(unsafe { self.0.sub(self.offset()) })),
            arena => Home::Arena(arena),
        }
    }

    #[inline(always)]
    pub fn mark_live(self) {
        // SAFETY: only the block's holder uses its header.
        unsafe { (*self.header()).mark = LIVE };
    }

    #[inline(always)]
    pub fn mark_free(self) {
        // SAFETY: only the block's holder uses its header.
        unsafe { (*self.header()).mark = 0 };
    }
}
