//! What a member says that it came to a collective for, so that members who disagree are caught.

use crate::host::board::Purpose;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operation {
    Barrier,
    Broadcast,
    Sum,
    Min,
    Max,
    /// A reduction by the program's own function.
    Reduce,
    /// The creation of a window.
    Publish,
    /// The release of a window.
    Retire,
    Divide,
    Agree,
}

impl Operation {
    const ALL: [Self; 10] = [
        Self::Barrier,
        Self::Broadcast,
        Self::Sum,
        Self::Min,
        Self::Max,
        Self::Reduce,
        Self::Publish,
        Self::Retire,
        Self::Divide,
        Self::Agree,
    ];
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Signature {
    pub operation: Operation,
    /// The caller's own code for the type of the data.
    pub datatype: u8,
    pub bytes: usize,
    /// The position that sends a broadcast, or that alone receives a reduction.
    pub root: Option<u32>,
}

impl Signature {
    #[inline]
    pub fn of(operation: Operation) -> Self {
        Self { operation, datatype: 0, bytes: 0, root: None }
    }

    /// Sizes keep 48 bits, which is all that an address space holds.
    #[inline]
    pub(super) fn purpose(self) -> Purpose {
        let packed = (self.bytes as u64) << 16 | u64::from(self.datatype) << 8 | self.operation as u64;
        (packed, self.root.map_or(0, |root| root + 1))
    }

    #[inline]
    pub(super) fn from_purpose((packed, root): Purpose) -> Self {
        Self {
            operation: Operation::ALL[usize::from(packed as u8)],
            datatype: (packed >> 8) as u8,
            bytes: (packed >> 16) as usize,
            root: root.checked_sub(1),
        }
    }
}
