//! The SYNC statements (Fortran 2018, 11.6.3 to 11.6.6).

use mpi_core::{Operation, Signature};

use crate::error::{Error, Result};
use crate::runtime::world;
use crate::team::{self, Image, Team};

#[inline(always)]
pub fn all() -> Result<()> {
    Ok(team::current().communicator.barrier()?)
}

#[inline(always)]
pub fn memory() -> Result<()> {
    Ok(world().order_memory()?)
}

/// `None` stands for `*`.
#[inline(always)]
pub fn images(images: Option<&[i32]>) -> Result<()> {
    let team = team::current();
    let (world, members) = (team.communicator.world(), team.members());
    if members.len() == 1 && images.is_none_or(|images| images == [1]) {
        return memory();
    }
    let Some(images) = images else { return Ok(world.synchronize_with(members.iter().copied())?) };
    for &image in images {
        team.rank_of(Image(image))?;
    }
    if let Some(image) = repeated(images) {
        return Err(Error::invalid(format_args!("image index {image} is named twice")));
    }
    Ok(world.synchronize_with(images.iter().map(|&image| members[image as usize - 1]))?)
}

fn repeated(images: &[i32]) -> Option<i32> {
    // A stencil has up to 26 neighbours, for which comparing all pairs is quicker than sorting a copy.
    if images.len() <= 32 {
        return (1..images.len()).find(|&index| images[..index].contains(&images[index])).map(|index| images[index]);
    }
    let mut sorted = images.to_vec();
    sorted.sort_unstable();
    sorted.windows(2).find(|pair| pair[0] == pair[1]).map(|pair| pair[0])
}

pub fn team(team: &'static Team) -> Result<()> {
    if !team.is_child_of(team::current()) {
        team.check_is_current_or_ancestor()?;
    }
    Ok(team.communicator.barrier_for(Signature::of(Operation::Named))?)
}
