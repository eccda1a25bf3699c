//! Each thread's few free small blocks, in a list per size class. A hit takes no lock.

use std::ffi::c_void;
use std::ptr::NonNull;
use std::sync::OnceLock;

use super::arena;
use super::block::{Block, Home};

pub const LARGEST: usize = 32 << 10;
/// Classes are 16 bytes apart up to this size, and an eighth of a power of two beyond.
const FINE: usize = 1024;
/// Class 0 is `UNCACHED`, whose list never has room.
const CLASSES: usize = 1 + FINE / 16 + 8 * (LARGEST / FINE).ilog2() as usize;

const CAPACITY: [u16; CLASSES] = {
    let mut table = [0u16; CLASSES];
    let mut class = 1;
    while class < CLASSES {
        let last = table[class - 1];
        table[class] = last + if (last as usize) < FINE { 16 } else { 1 << (last.ilog2() - 3) };
        class += 1;
    }
    table
};

/// The class of a size, by the size in units of 16 bytes.
static CLASS: [u8; LARGEST / 16 + 1] = {
    let mut table = [1; LARGEST / 16 + 1];
    let mut units = 1;
    while units < table.len() {
        let last = table[units - 1];
        table[units] = last + (units * 16 > CAPACITY[last as usize] as usize) as u8;
        units += 1;
    }
    table
};

/// How many blocks a list holds: about 2 MiB for all lists together.
fn depth(class: usize) -> u8 {
    (8192 / CAPACITY[class]).clamp(4, 32) as u8
}

/// All zero in a new thread, which sends its first requests to the slow paths.
#[repr(C)]
struct Cache {
    /// Each free block's data starts with the next one's address.
    heads: [Option<Block>; CLASSES],
    /// How many more blocks each list takes. Any class byte may index it.
    room: [u8; 256],
    arena: u8,
    started: bool,
}

// `thread_local!` in a shared library calls `__tls_get_addr` on x86-64, which doubles the cost of a hit. A TLS
// descriptor, as aarch64 uses anyway, costs two loads and unlike the initial-exec model cannot make `dlopen` fail.
#[cfg(target_arch = "x86_64")]
std::arch::global_asm!(
    ".pushsection .tbss,\"awT\",@nobits",
    ".globl mpi_core_heap_cache",
    ".hidden mpi_core_heap_cache",
    ".type mpi_core_heap_cache,@object",
    ".balign 8",
    "mpi_core_heap_cache: .zero {size}",
    ".popsection",
    size = const size_of::<Cache>(),
);

#[cfg(target_arch = "x86_64")]
#[inline(always)]
fn address() -> *mut Cache {
    let address;
    // SAFETY: the psABI's sequence for a TLS descriptor. It preserves every other register, except that glibc before
    // 2.40 may change vector registers on a thread's first access.
    unsafe {
        std::arch::asm!(
            "leaq mpi_core_heap_cache@tlsdesc(%rip), %rax",
            "call *mpi_core_heap_cache@tlscall(%rax)",
            "addq %fs:0, %rax",
            out("rax") address,
            out("xmm0") _, out("xmm1") _, out("xmm2") _, out("xmm3") _, out("xmm4") _, out("xmm5") _,
            out("xmm6") _, out("xmm7") _, out("xmm8") _, out("xmm9") _, out("xmm10") _, out("xmm11") _,
            out("xmm12") _, out("xmm13") _, out("xmm14") _, out("xmm15") _,
            options(att_syntax),
        );
    }
    address
}

#[cfg(not(target_arch = "x86_64"))]
#[inline(always)]
fn address() -> *mut Cache {
    use std::cell::UnsafeCell;
    thread_local! {
        static CACHE: UnsafeCell<Cache> =
            const { UnsafeCell::new(Cache { heads: [None; CLASSES], room: [0; 256], arena: 0, started: false }) };
    }
    CACHE.with(UnsafeCell::get)
}

#[inline(always)]
fn with<T>(action: impl FnOnce(&mut Cache) -> T) -> T {
    // SAFETY: the cache is this thread's, and no action comes back here.
    action(unsafe { &mut *address() })
}

impl Cache {
    #[inline(always)]
    fn pop(&mut self, class: usize) -> Option<Block> {
        // SAFETY: classes come from `CLASS` or a header, and a listed block starts with its link.
        unsafe {
            let head = self.heads.get_unchecked_mut(class);
            let block = (*head)?;
            *head = block.data().cast().read();
            *self.room.get_unchecked_mut(class) += 1;
            block.mark_live();
            Some(block)
        }
    }

    #[inline(always)]
    fn push(&mut self, block: Block) -> bool {
        let class = usize::from(block.class());
        let Some(room) = self.room[class].checked_sub(1) else { return false };
        self.room[class] = room;
        block.mark_free();
        // SAFETY: only real classes have room, and their blocks hold at least 16 bytes.
        unsafe { block.data().cast().write(self.heads.get_unchecked_mut(class).replace(block)) };
        true
    }

    fn start(&mut self) {
        static KEY: OnceLock<Option<libc::pthread_key_t>> = OnceLock::new();
        if std::mem::replace(&mut self.started, true) {
            return;
        }
        self.arena = arena::assign();
        let key = KEY.get_or_init(|| {
            let mut key = 0;
            // SAFETY: `key` is writable and `finish` ignores its argument.
            (unsafe { libc::pthread_key_create(&mut key, Some(finish)) } == 0).then_some(key)
        });
        // A thread that could not empty its cache when it ends does without one.
        // SAFETY: the key exists, and its value only needs to be non-null.
        if key.is_some_and(|key| unsafe { libc::pthread_setspecific(key, std::ptr::dangling()) } == 0) {
            (1..CLASSES).for_each(|class| self.room[class] = depth(class));
        }
    }

    fn drain(&mut self, class: usize, count: u8) {
        release_all((0..count).map_while(|_| self.pop(class)));
    }
}

/// Returns blocks to their arenas, locking once for each run from the same arena.
fn release_all(blocks: impl Iterator<Item = Block>) {
    let mut blocks = blocks.peekable();
    while let Some(Home::Arena(index)) = blocks.peek().map(|block| block.home()) {
        let mut arena = arena::lock(index);
        while let Some(block) = blocks.next_if(|block| matches!(block.home(), Home::Arena(home) if home == index)) {
            arena.release(block);
        }
    }
}

/// Runs when a thread ends. Later destructors may still allocate and free, but nothing more is cached.
extern "C" fn finish(_: *mut c_void) {
    with(|cache| {
        (1..CLASSES).for_each(|class| cache.drain(class, u8::MAX));
        cache.room.fill(0);
    });
}

#[inline(always)]
pub fn pop(bytes: usize) -> Option<Block> {
    if bytes > LARGEST {
        return None;
    }
    with(|cache| cache.pop(CLASS[(bytes + 15) >> 4].into()))
}

/// Keeps a block if it is small and its list has room.
///
/// # Safety
/// `data` came from this heap, and the caller gives it up.
#[inline(always)]
pub unsafe fn push(data: NonNull<u8>) -> bool {
    // SAFETY: the caller vouches for the block.
    unsafe { Block::if_live(data) }.is_some_and(|block| with(|cache| cache.push(block)))
}

/// Serves a miss, and takes some more tiny blocks while it holds the lock.
pub fn refill(bytes: usize) -> Option<Block> {
    let class = CLASS[bytes.div_ceil(16)];
    let capacity = CAPACITY[usize::from(class)].into();
    with(|cache| {
        cache.start();
        let mut arena = arena::lock(cache.arena);
        let block = arena.allocate(capacity, class)?;
        let mut spares = [None; 15];
        let count = (1024 / capacity).min(spares.len()).min(cache.room[usize::from(class)].into());
        spares[..count].fill_with(|| arena.allocate(capacity, class));
        // In reverse, so that successive requests get ascending addresses.
        for &spare in spares[..count].iter().rev().flatten() {
            cache.push(spare);
        }
        Some(block)
    })
}

/// Takes a small block whose list had no room.
pub fn overflow(block: Block) {
    let class = block.class().into();
    with(|cache| {
        cache.start();
        cache.drain(class, depth(class) / 2);
        if !cache.push(block) {
            release_all(std::iter::once(block));
        }
    });
}

/// The arena that this thread allocates from.
pub fn arena_index() -> u8 {
    with(|cache| {
        cache.start();
        cache.arena
    })
}
