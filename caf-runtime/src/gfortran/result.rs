//! The variable of an assignment from a coindexed array, with gfortran 11 to 14.
//!
//! The compiler says that a variable may be reallocated, but not that a component may. One that has no data can only
//! be waiting for some, while one of another size may be a section or a pointer.

use super::descriptor::Descriptor;
use crate::error::{Error, Result};
use crate::{coarray, malloc};

/// Gives an allocatable variable the shape of what is assigned to it. Returns the block to free afterwards, or 0.
pub fn reallocate(mut variable: Descriptor, shape: &[usize]) -> Result<usize> {
    let old = variable.header().data;
    let fits = || variable.dimensions().iter().map(|dimension| dimension.extent()).eq(shape.iter().copied());
    if variable.rank() != shape.len() || (old != 0 && fits()) {
        return Ok(0);
    }
    let bytes = shape.iter().fold(variable.header().element_bytes, |bytes, &extent| bytes.saturating_mul(extent));
    let block = malloc::allocate_for_program(bytes.max(1));
    if block.is_null() {
        return Err(coarray::no_memory(bytes));
    }
    variable.describe_packed(block as usize, 1, shape.iter().copied());
    Ok(old)
}

/// Keeps an array of one element from being spread like a scalar.
pub fn check_size(variable: usize, array: usize) -> Result<()> {
    #[cold]
    fn differ(variable: usize, array: usize) -> Error {
        Error::invalid(format_args!(
            "{array} elements cannot be assigned to {variable} elements; a component must be deallocated to change size"
        ))
    }
    if variable == array { Ok(()) } else { Err(differ(variable, array)) }
}
