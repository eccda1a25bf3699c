//! What a member says that it came to a collective for, so that members who disagree are caught.

use crate::host::board::{MIXED, Purpose};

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
    /// Barriers that meet only their own kind: as the members turn to a communicator, from it, or name it.
    Enter,
    Leave,
    Named,
}

impl Operation {
    const ALL: [Self; 13] = [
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
        Self::Enter,
        Self::Leave,
        Self::Named,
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

    /// Sizes that no memory holds lose their top bits, so signatures are compared in this form.
    #[inline]
    pub(super) fn words(self) -> [usize; 2] {
        let root = self.root.map_or(0, |root| root as usize + 1);
        [self.bytes << 12 | usize::from(self.datatype) << 4 | self.operation as usize, root]
    }

    #[inline]
    pub(super) fn from_words([packed, root]: [usize; 2]) -> Self {
        Self {
            operation: Operation::ALL[packed % 16],
            datatype: (packed >> 4) as u8,
            bytes: packed >> 12,
            root: (root as u32).checked_sub(1),
        }
    }

    /// In one word, if the root is below `members`. That holds any size up to a petabyte over all of them.
    #[inline]
    pub(super) fn purpose(self, members: usize) -> Purpose {
        let [packed, root] = Self { bytes: self.bytes.wrapping_mul(members + 1), ..self }.words();
        packed.wrapping_add(root << 12) as u64 & MIXED
    }

    pub(super) fn from_purpose(purpose: Purpose, members: usize) -> Self {
        let joined = Self::from_words([purpose as usize, (purpose >> 12) as usize % (members + 1)]);
        Self { bytes: joined.bytes / (members + 1), ..joined }
    }
}

#[cfg(all(test, not(loom)))]
mod tests {
    use super::*;

    #[test]
    fn a_signature_survives_both_encodings() {
        for (operation, members) in
            Operation::ALL.into_iter().zip([2, 3, 8, 9, 255, 256, 1000, 4096].into_iter().cycle())
        {
            for bytes in [0, 1, 4097, (1 << 50) / (members + 1) - 1] {
                for root in [None, Some(0), Some(members as u32 - 1)] {
                    let signature = Signature { operation, datatype: 0xf7, bytes, root };
                    assert_eq!(Signature::from_words(signature.words()), signature);
                    assert_eq!(Signature::from_purpose(signature.purpose(members), members), signature);
                }
            }
        }
    }
}
