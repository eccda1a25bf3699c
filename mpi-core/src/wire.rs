//! The body of a request or a reply: words, and strings of bytes that are aligned for any type.

const WORD: usize = size_of::<usize>();
const ALIGNMENT: usize = 16;

#[inline]
pub fn pack<const N: usize>(words: [usize; N]) -> [[u8; WORD]; N] {
    words.map(usize::to_ne_bytes)
}

/// The first words of `bytes` and the rest, if there are that many.
#[inline]
pub fn unpack<const N: usize>(bytes: &[u8]) -> Option<([usize; N], &[u8])> {
    let (words, rest) = bytes.split_at_checked(N * WORD)?;
    Some((std::array::from_fn(|index| usize::from_ne_bytes(words.as_chunks().0[index])), rest))
}

/// Takes the last words off `bytes`, if there are that many.
#[inline]
pub fn pop<const N: usize>(bytes: &mut Vec<u8>) -> Option<[usize; N]> {
    let rest = bytes.len().checked_sub(N * WORD)?;
    let (words, _) = unpack(&bytes[rest..])?;
    bytes.truncate(rest);
    Some(words)
}

#[derive(Default)]
pub struct Writer(Vec<u8>);

impl Writer {
    #[inline]
    pub fn words<const N: usize>(&mut self, words: [usize; N]) {
        self.0.reserve(if self.0.is_empty() { 256 } else { N * WORD });
        self.0.extend_from_slice(pack(words).as_flattened());
    }

    pub fn bytes(&mut self, bytes: &[u8]) {
        // SAFETY: the copy fills all the room.
        unsafe { self.filled(bytes.len(), |room| room.copy_from_nonoverlapping(bytes.as_ptr(), bytes.len())) }
    }

    /// Prepares for `count` bytes that end the message, and that the caller sends from where they are.
    pub fn announce_bytes(&mut self, count: usize) {
        self.words([count]);
        self.0.resize(self.0.len().next_multiple_of(ALIGNMENT), 0);
    }

    /// Appends `count` bytes, which `fill` writes in place.
    ///
    /// # Safety
    /// `fill` writes all of them, and no more.
    pub unsafe fn filled(&mut self, count: usize, fill: impl FnOnce(*mut u8)) {
        self.announce_bytes(count);
        self.0.reserve(count);
        fill(self.0.spare_capacity_mut().as_mut_ptr().cast());
        // SAFETY: the caller has initialised them.
        unsafe { self.0.set_len(self.0.len() + count) };
    }

    pub fn as_bytes(&self) -> &[u8] {
        &self.0
    }

    pub fn into_bytes(self) -> Vec<u8> {
        self.0
    }
}

/// Reads what a [`Writer`] of this job wrote, in the same order. It panics rather than read beyond the end.
pub struct Reader<'a> {
    message: &'a [u8],
    position: usize,
}

impl<'a> Reader<'a> {
    pub fn new(message: &'a [u8]) -> Self {
        Self { message, position: 0 }
    }

    fn take(&mut self, count: usize) -> &'a [u8] {
        let taken = &self.message[self.position..][..count];
        self.position += count;
        taken
    }

    #[inline]
    pub fn words<const N: usize>(&mut self) -> [usize; N] {
        unpack(self.take(N * WORD)).expect("that many were taken").0
    }

    pub fn bytes(&mut self) -> &'a [u8] {
        let [count] = self.words();
        self.position = self.position.next_multiple_of(ALIGNMENT);
        self.take(count)
    }
}
