//! File views (MPI 4.0, 14.3): copies of a file type, laid end to end from a displacement.

use std::ops::Range;
use std::sync::Arc;

use crate::mpi::{Class, Data, Datatype, Error, Result};

#[derive(Clone, Debug)]
pub struct View {
    displacement: usize,
    /// Bytes in the elementary type, by which positions count.
    unit: usize,
    filetype: Arc<Datatype>,
}

impl Default for View {
    fn default() -> Self {
        Self { displacement: 0, unit: 1, filetype: Datatype::byte().clone() }
    }
}

impl View {
    /// The file type may be empty, for a process that has no data.
    pub fn new(displacement: usize, elementary: &Datatype, filetype: Arc<Datatype>) -> Result<Self> {
        let unit = elementary.size();
        if unit == 0 || !filetype.size().is_multiple_of(unit) {
            return Err(Error::new(Class::Type, "the file type is not made of the elementary type"));
        }
        if filetype.size() > 0 && (filetype.true_bounds().start < 0 || filetype.extent() <= 0) {
            return Err(Error::new(Class::Type, "the file type has a negative displacement or no positive extent"));
        }
        Ok(Self { displacement, unit, filetype })
    }

    pub fn displacement(&self) -> usize {
        self.displacement
    }

    /// The positions that `bytes` take.
    pub(super) fn units(&self, bytes: usize) -> Result<usize> {
        let partial = || Error::new(Class::Type, format_args!("{bytes} bytes are not whole units of {}", self.unit));
        bytes.is_multiple_of(self.unit).then(|| bytes / self.unit).ok_or_else(partial)
    }

    pub(super) fn whole_units(&self, bytes: usize) -> usize {
        bytes / self.unit
    }

    /// Which of the visible bytes are the `bytes` from `position`. It fails if no file can hold them.
    pub(super) fn locate(&self, position: usize, bytes: usize) -> Result<Range<usize>> {
        let range = || {
            let start = position.checked_mul(self.unit)?;
            let end = start.checked_add(bytes)?;
            let count = end.checked_sub(1)?.checked_div(self.filetype.size())? + 1;
            let copies = Data { address: self.displacement, count, datatype: self.filetype.clone() };
            i64::try_from(copies.extent()?.end).ok().map(|_| start..end)
        };
        let outside = || Error::new(Class::Arg, format_args!("the view has no {bytes} bytes at position {position}"));
        if bytes == 0 { Ok(0..0) } else { range().ok_or_else(outside) }
    }

    /// Visits the file's bytes behind a range from `locate`, with adjoining runs joined.
    pub(super) fn for_each_run(&self, visible: Range<usize>, mut visit: impl FnMut(Range<usize>)) {
        let mut pending = 0..0;
        self.filetype.walk(self.displacement, visible, |section| {
            section.for_each_run(|offset, bytes| {
                if offset != pending.end {
                    let run = std::mem::replace(&mut pending, offset..offset);
                    if !run.is_empty() {
                        visit(run);
                    }
                }
                pending.end += bytes;
            });
        });
        if !pending.is_empty() {
            visit(pending);
        }
    }

    pub fn byte_offset(&self, position: usize) -> Result<usize> {
        let mut offset = self.displacement;
        if self.filetype.size() > 0 {
            self.for_each_run(self.locate(position, 1)?, |run| offset = run.start);
        }
        Ok(offset)
    }

    /// The first position at or beyond the end of a file of `size` bytes. Offsets never decrease along a view.
    pub(super) fn end(&self, size: usize) -> usize {
        let (mut low, mut high) = (0, if self.filetype.size() == 0 { 0 } else { isize::MAX as usize });
        while low < high {
            let middle = low.midpoint(high);
            match self.byte_offset(middle) {
                Ok(offset) if offset < size => low = middle + 1,
                _ => high = middle,
            }
        }
        low
    }
}
