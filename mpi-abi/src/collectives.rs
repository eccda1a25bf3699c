//! The blocking collectives, also among neighbours (MPI 4.0, chapter 6 and 8.6).

use std::ffi::c_int;

use mpi_core::mpi::topology::to_neighbours;
use mpi_core::mpi::{Class, Data, Error, Result, Root, to_each};

use crate::comm::COMMS;
use crate::datatype::{self, data};
use crate::export::{count, functions, list};
use crate::group::PROC_NULL;
use crate::handle::Handle;
use crate::op;

const IN_PLACE: usize = usize::MAX;
const ROOT: c_int = -3;

fn root_of(root: c_int) -> Root {
    match root {
        ROOT => Root::Here,
        PROC_NULL => Root::Elsewhere,
        rank => Root::Peer(rank as usize),
    }
}

/// A buffer's arguments, in each of the ways that a buffer is divided among ranks.
#[derive(Clone, Copy)]
enum Buffer {
    /// The same data for all.
    Whole(usize, c_int, Handle),
    Even(usize, c_int, Handle),
    /// Counts, and displacements in elements.
    Varied(usize, *const c_int, *const c_int, Handle),
    /// Counts, displacements in bytes, and types.
    Typed(usize, *const c_int, *const c_int, *const Handle),
    /// The same, with displacements as wide as addresses.
    Wide(usize, *const c_int, *const isize, *const Handle),
}
use Buffer::{Even, Typed, Varied, Whole, Wide};

impl Buffer {
    fn is_in_place(self) -> bool {
        let (Whole(address, ..) | Even(address, ..) | Varied(address, ..) | Typed(address, ..) | Wide(address, ..)) =
            self;
        address == IN_PLACE
    }

    unsafe fn parts(self, ranks: usize) -> Result<Vec<Data>> {
        if self.is_in_place() {
            return Err(Error::new(Class::Buffer, "MPI_IN_PLACE is not allowed here"));
        }
        // The sum is what must be a buffer: under `MPI_BOTTOM`, the offsets are addresses.
        let at = |address: usize, offset, count, datatype| data(address.wrapping_add_signed(offset), count, datatype);
        let at_item = |address, index: isize, count, datatype| {
            at(address, index.wrapping_mul(datatype::of_items(count, datatype)?.extent()), count, datatype)
        };
        let ranks = ranks as c_int;
        // SAFETY: the standard.
        let part = |rank: usize| unsafe {
            match self {
                Whole(address, count, datatype) => data(address, count, datatype),
                Even(address, count, datatype) => at_item(address, rank as isize * count as isize, count, datatype),
                Varied(address, counts, starts, datatype) => {
                    at_item(address, list(starts, ranks)?[rank] as isize, list(counts, ranks)?[rank], datatype)
                }
                Typed(address, counts, starts, types) => at(
                    address,
                    list(starts, ranks)?[rank] as isize,
                    list(counts, ranks)?[rank],
                    list(types, ranks)?[rank],
                ),
                Wide(address, counts, starts, types) => {
                    at(address, list(starts, ranks)?[rank], list(counts, ranks)?[rank], list(types, ranks)?[rank])
                }
            }
        };
        (0..ranks as usize).map(part).collect()
    }
}

/// A gather if it `is_inward`, and otherwise a scatter. `all` counts only at the root.
unsafe fn with_root(own: Buffer, all: Buffer, root: c_int, comm: Handle, is_inward: bool) -> Result<()> {
    let comm = COMMS.get(comm)?;
    let root = comm.root(root_of(root))?;
    // SAFETY: the standard.
    unsafe {
        let mut at_root = if comm.is_root(root) { to_each(all.parts(comm.peers().len())?) } else { Vec::new() };
        let mut with_root = Vec::new();
        match root {
            Root::Peer(rank) if comm.is_root(root) && own.is_in_place() => drop(at_root.remove(rank)),
            Root::Peer(rank) => with_root.push((rank, 0, own.parts(1)?.remove(0))),
            _ => {}
        }
        if is_inward { comm.exchange(with_root, at_root) } else { comm.exchange(at_root, with_root) }
    }
}

unsafe fn allgather(own: Buffer, all: Buffer, comm: Handle) -> Result<()> {
    let comm = COMMS.get(comm)?;
    // SAFETY: the standard.
    unsafe {
        let parts = all.parts(comm.peers().len())?;
        let in_place = parts.get(comm.rank()).filter(|_| own.is_in_place()).cloned();
        comm.allgather(&in_place.map_or_else(|| own.parts(1).map(|mut parts| parts.remove(0)), Ok)?, parts)
    }
}

unsafe fn alltoall(from: Buffer, to: Buffer, comm: Handle) -> Result<()> {
    let comm = COMMS.get(comm)?;
    // SAFETY: the standard, and the copies outlive the exchange.
    unsafe {
        let to = to.parts(comm.peers().len())?;
        let copies;
        let from = if from.is_in_place() {
            copies = to.iter().map(|part| part.packed()).collect::<Result<Vec<_>>>()?;
            copies.iter().map(|copy| Data::of_bytes(copy.as_ptr() as usize, copy.len())).collect()
        } else {
            from.parts(to.len())?
        };
        comm.exchange(to_each(from), to_each(to))
    }
}

unsafe fn among_neighbours(from: Buffer, to: Buffer, comm: Handle) -> Result<()> {
    let comm = COMMS.get(comm)?;
    let [sources, destinations] = comm.neighbourhood()?;
    // SAFETY: the standard.
    unsafe {
        let (from, to) = (from.parts(destinations.len())?, to.parts(sources.len())?);
        comm.exchange(to_neighbours(destinations, from), to_neighbours(sources, to))
    }
}

#[inline]
fn input(from: usize, to: usize, count: c_int, datatype: Handle) -> Result<Data> {
    data(if from == IN_PLACE { to } else { from }, count, datatype)
}

unsafe fn reduce_scatter(
    from: usize,
    to: usize,
    counts: &[c_int],
    datatype: Handle,
    op: Handle,
    comm: Handle,
) -> Result<()> {
    let (comm, sum) =
        (COMMS.get(comm)?, |counts: &[c_int]| counts.iter().map(|&each| count(each)).sum::<Result<usize>>());
    let (output, total) = (data(to, counts[comm.rank()], datatype)?, sum(counts)?);
    let (input, offset) =
        (Data { count: total, ..input(from, to, total.min(1) as c_int, datatype)? }, sum(&counts[..comm.rank()])?);
    // SAFETY: the standard.
    unsafe { comm.reduce_and_scatter(&input, &output, offset * output.datatype.size(), &op::get(op, datatype)?) }
}

/// Exports functions that take two buffers, each in one of the forms of [`Buffer`].
macro_rules! two_buffers {
    ($($name:ident($From:ident $from:tt, $To:ident $to:tt $(, $root:ident)?) => $run:expr;)*) => {
        $(two_buffers!(@one $name $From $from $To $to ($($root)?) $run);)*
    };
    (@one $name:ident $From:ident ($($from:ident: $FromType:ty),*) $To:ident ($($to:ident: $ToType:ty),*) ($($root:ident)?) $run:expr) => {
        functions! {
            fn $name(from: usize, $($from: $FromType,)* to: usize, $($to: $ToType,)* $($root: c_int,)? comm: Handle) on comm {
                $run($From(from, $($from),*), $To(to, $($to),*), $($root,)? comm)
            }
        }
    };
}

unsafe fn gather(own: Buffer, all: Buffer, root: c_int, comm: Handle) -> Result<()> {
    // SAFETY: the standard.
    unsafe { with_root(own, all, root, comm, true) }
}

unsafe fn scatter(all: Buffer, own: Buffer, root: c_int, comm: Handle) -> Result<()> {
    // SAFETY: the standard.
    unsafe { with_root(own, all, root, comm, false) }
}

type Ints = *const c_int;
type Types = *const Handle;

// `n` and `m` are counts, `i` and `j` displacements, and `s` and `t` types.
two_buffers! {
    Gather(Whole(n: c_int, s: Handle), Even(m: c_int, t: Handle), root) => gather;
    Gatherv(Whole(n: c_int, s: Handle), Varied(m: Ints, j: Ints, t: Handle), root) => gather;
    Scatter(Even(n: c_int, s: Handle), Whole(m: c_int, t: Handle), root) => scatter;
    Scatterv(Varied(n: Ints, i: Ints, s: Handle), Whole(m: c_int, t: Handle), root) => scatter;
    Allgather(Whole(n: c_int, s: Handle), Even(m: c_int, t: Handle)) => allgather;
    Allgatherv(Whole(n: c_int, s: Handle), Varied(m: Ints, j: Ints, t: Handle)) => allgather;
    Alltoall(Even(n: c_int, s: Handle), Even(m: c_int, t: Handle)) => alltoall;
    Alltoallv(Varied(n: Ints, i: Ints, s: Handle), Varied(m: Ints, j: Ints, t: Handle)) => alltoall;
    Alltoallw(Typed(n: Ints, i: Ints, s: Types), Typed(m: Ints, j: Ints, t: Types)) => alltoall;
    Neighbor_allgather(Whole(n: c_int, s: Handle), Even(m: c_int, t: Handle)) => among_neighbours;
    Neighbor_allgatherv(Whole(n: c_int, s: Handle), Varied(m: Ints, j: Ints, t: Handle)) => among_neighbours;
    Neighbor_alltoall(Even(n: c_int, s: Handle), Even(m: c_int, t: Handle)) => among_neighbours;
    Neighbor_alltoallv(Varied(n: Ints, i: Ints, s: Handle), Varied(m: Ints, j: Ints, t: Handle)) => among_neighbours;
    Neighbor_alltoallw(Wide(n: Ints, i: *const isize, s: Types), Wide(m: Ints, j: *const isize, t: Types)) => among_neighbours;
}

functions! {
    fn Barrier(comm: Handle) on comm {
        COMMS.get(comm)?.barrier()
    }
    fn Bcast(buffer: usize, count: c_int, datatype: Handle, root: c_int, comm: Handle) on comm {
        let comm = COMMS.get(comm)?;
        if root == PROC_NULL { comm.root(Root::Elsewhere).map(drop) } else { comm.broadcast(&data(buffer, count, datatype)?, root_of(root)) }
    }
    fn Reduce(from: usize, to: usize, count: c_int, datatype: Handle, op: Handle, root: c_int, comm: Handle) on comm {
        let comm = COMMS.get(comm)?;
        let root = match comm.root(root_of(root))? {
            Root::Elsewhere => return Ok(()),
            root => root,
        };
        let output = comm.is_root(root).then(|| data(to, count, datatype)).transpose()?;
        let input = input(if root == Root::Here { IN_PLACE } else { from }, to, count, datatype)?;
        comm.reduce(&input, output.as_ref(), &op::get(op, datatype)?, Some(root))
    }
    fn Allreduce(from: usize, to: usize, count: c_int, datatype: Handle, op: Handle, comm: Handle) on comm {
        let (comm, output) = (COMMS.get(comm)?, data(to, count, datatype)?);
        comm.reduce(&input(from, to, count, datatype)?, Some(&output), &op::get(op, datatype)?, None)
    }
    fn Scan(from: usize, to: usize, count: c_int, datatype: Handle, op: Handle, comm: Handle) on comm {
        COMMS.get(comm)?.scan(&input(from, to, count, datatype)?, &data(to, count, datatype)?, &op::get(op, datatype)?, true)
    }
    fn Exscan(from: usize, to: usize, count: c_int, datatype: Handle, op: Handle, comm: Handle) on comm {
        let (comm, input) = (COMMS.get(comm)?, input(from, to, count, datatype)?);
        comm.scan(&input, &data(to, if comm.rank() == 0 { 0 } else { count }, datatype)?, &op::get(op, datatype)?, false)
    }
    fn Reduce_scatter(from: usize, to: usize, counts: Ints, datatype: Handle, op: Handle, comm: Handle) on comm {
        reduce_scatter(from, to, list(counts, COMMS.get(comm)?.size() as c_int)?, datatype, op, comm)
    }
    fn Reduce_scatter_block(from: usize, to: usize, count: c_int, datatype: Handle, op: Handle, comm: Handle) on comm {
        reduce_scatter(from, to, &vec![count; COMMS.get(comm)?.size()], datatype, op, comm)
    }
}
