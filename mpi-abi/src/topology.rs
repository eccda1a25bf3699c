//! Cartesian grids and distributed graphs (MPI 4.0, 8.5).

use std::ffi::c_int;

use mpi_core::mpi::topology::{Edge, Graph, Grid, balanced_factors};
use mpi_core::mpi::{Class, Error, Result, Topology};

use crate::comm::{COMMS, derive};
use crate::export::{Out, count, functions, list, list_mut};
use crate::group::PROC_NULL;
use crate::handle::{Handle, UNDEFINED};

const CART: c_int = 2;
const DIST_GRAPH: c_int = 3;

/// Programs pass the values of the two pointers below, and only their difference from any array matters.
static MARKERS: [c_int; 2] = [0; 2];
#[unsafe(no_mangle)]
static MPI_UNWEIGHTED: &c_int = &MARKERS[0];
#[unsafe(no_mangle)]
static MPI_WEIGHTS_EMPTY: &c_int = &MARKERS[1];

fn is_weighted(weights: *const c_int) -> bool {
    !std::ptr::eq(weights, &MARKERS[0])
}

unsafe fn edges(length: c_int, ranks: *const c_int, weights: *const c_int) -> Result<Vec<Edge>> {
    // SAFETY: the standard.
    let (ranks, weights) =
        unsafe { (list(ranks, length)?, list(weights, if is_weighted(weights) { length } else { 0 })?) };
    Ok(ranks.iter().map(|&rank| rank as usize).zip(weights.iter().copied().chain(std::iter::repeat(1))).collect())
}

/// Stores as many of `values` as there is `room` for.
unsafe fn fill(array: *mut c_int, room: c_int, values: impl ExactSizeIterator<Item = c_int>) -> Result<()> {
    // SAFETY: the standard.
    unsafe { list_mut(array, room.min(values.len() as c_int)) }?
        .iter_mut()
        .zip(values)
        .for_each(|(to, value)| *to = value);
    Ok(())
}

functions! {
    fn Topo_test(comm: Handle, kind: Out<c_int>) on comm {
        kind.set(match COMMS.get(comm)?.topology {
            Some(Topology::Grid(_)) => CART,
            Some(Topology::Graph(_)) => DIST_GRAPH,
            None => UNDEFINED,
        })
    }
    fn Dims_create(ranks: c_int, length: c_int, extents: *mut c_int) {
        let extents = list_mut(extents, length)?;
        let fixed = extents.iter().try_fold(1, |product: c_int, &extent| product.checked_mul(extent.max(1)).filter(|_| extent >= 0));
        let rest = fixed.filter(|fixed| ranks > 0 && ranks % fixed == 0).map(|fixed| (ranks / fixed) as usize);
        let factors = rest.and_then(|rest| balanced_factors(rest, extents.iter().filter(|&&extent| extent == 0).count()));
        let factors = factors.ok_or_else(|| Error::new(Class::Dims, format_args!("{extents:?} cannot make a grid of {ranks}")))?;
        extents.iter_mut().filter(|extent| **extent == 0).zip(factors).for_each(|(extent, factor)| *extent = factor as c_int);
        Ok(())
    }
    fn Cart_create(comm: Handle, length: c_int, extents: *const c_int, periods: *const c_int, _reorder: c_int, result: Out<Handle>) on comm {
        let dimensions = list(extents, length)?.iter().zip(list(periods, length)?);
        let grid = Grid(dimensions.map(|(&extent, &wraps)| (extent.max(0) as usize, wraps != 0)).collect());
        derive(comm, result, |comm| comm.with_grid(grid))
    }
    fn Cart_sub(comm: Handle, kept: *const c_int, result: Out<Handle>) on comm {
        derive(comm, result, |comm| comm.subgrid(&Vec::from_iter(list(kept, comm.grid()?.0.len() as c_int)?.iter().map(|&kept| kept != 0))))
    }
    fn Cartdim_get(comm: Handle, length: Out<c_int>) on comm {
        length.set(COMMS.get(comm)?.grid()?.0.len() as c_int)
    }
    fn Cart_get(comm: Handle, room: c_int, extents: *mut c_int, periods: *mut c_int, coordinates: *mut c_int) on comm {
        let comm = COMMS.get(comm)?;
        let grid = comm.grid()?;
        fill(extents, room, grid.0.iter().map(|&(extent, _)| extent as c_int))?;
        fill(periods, room, grid.0.iter().map(|&(_, wraps)| wraps.into()))?;
        fill(coordinates, room, grid.coordinates(comm.rank()).into_iter().map(|at| at as c_int))
    }
    fn Cart_coords(comm: Handle, rank: c_int, room: c_int, coordinates: *mut c_int) on comm {
        let comm = COMMS.get(comm)?;
        comm.group().member(rank as usize)?;
        fill(coordinates, room, comm.grid()?.coordinates(rank as usize).into_iter().map(|at| at as c_int))
    }
    fn Cart_rank(comm: Handle, coordinates: *const c_int, rank: Out<c_int>) on comm {
        let comm = COMMS.get(comm)?;
        let coordinates: Vec<_> = list(coordinates, comm.grid()?.0.len() as c_int)?.iter().map(|&at| at.into()).collect();
        let outside = || Error::new(Class::Arg, format_args!("{coordinates:?} is outside the grid"));
        rank.set(comm.grid()?.rank(&coordinates).ok_or_else(outside)? as c_int)
    }
    fn Cart_shift(comm: Handle, dimension: c_int, steps: c_int, source: Out<c_int>, destination: Out<c_int>) on comm {
        let comm = COMMS.get(comm)?;
        let grid = comm.grid()?;
        if dimension as usize >= grid.0.len() {
            return Err(Error::new(Class::Arg, format_args!("the grid has no dimension {dimension}")));
        }
        let shifted = |steps| grid.shifted(comm.rank(), dimension as usize, steps).map_or(PROC_NULL, |rank| rank as c_int);
        source.set(shifted(-i64::from(steps))).and(destination.set(shifted(steps.into())))
    }
    fn Dist_graph_create_adjacent(
        comm: Handle, in_degree: c_int, sources: *const c_int, in_weights: *const c_int, out_degree: c_int,
        destinations: *const c_int, out_weights: *const c_int, _info: Handle, _reorder: c_int, result: Out<Handle>,
    ) on comm {
        let (sources, destinations) = (edges(in_degree, sources, in_weights)?, edges(out_degree, destinations, out_weights)?);
        derive(comm, result, |comm| comm.with_graph(Graph { sources, destinations, is_weighted: is_weighted(in_weights) }).map(Some))
    }
    fn Dist_graph_create(
        comm: Handle, length: c_int, sources: *const c_int, degrees: *const c_int, destinations: *const c_int,
        weights: *const c_int, _info: Handle, _reorder: c_int, result: Out<Handle>,
    ) on comm {
        let degrees = list(degrees, length)?.iter().map(|&degree| count(degree)).collect::<Result<Vec<_>>>()?;
        let destinations = edges(c_int::try_from(degrees.iter().sum::<usize>()).unwrap_or(-1), destinations, weights)?;
        let sources = list(sources, length)?.iter().zip(degrees).flat_map(|(&source, degree)| std::iter::repeat_n(source as usize, degree));
        derive(comm, result, |comm| comm.with_edges(&Vec::from_iter(sources.zip(destinations)), is_weighted(weights)).map(Some))
    }
    fn Dist_graph_neighbors_count(comm: Handle, in_degree: Out<c_int>, out_degree: Out<c_int>, weighted: Out<c_int>) on comm {
        let comm = COMMS.get(comm)?;
        let graph = comm.graph()?;
        in_degree.set(graph.sources.len() as c_int)?;
        out_degree.set(graph.destinations.len() as c_int).and(weighted.set(graph.is_weighted.into()))
    }
    fn Dist_graph_neighbors(
        comm: Handle, in_room: c_int, sources: *mut c_int, in_weights: *mut c_int, out_room: c_int,
        destinations: *mut c_int, out_weights: *mut c_int,
    ) on comm {
        let comm = COMMS.get(comm)?;
        let graph = comm.graph()?;
        for (edges, room, ranks, weights) in [(&graph.sources, in_room, sources, in_weights), (&graph.destinations, out_room, destinations, out_weights)] {
            fill(ranks, room, edges.iter().map(|&(rank, _)| rank as c_int))?;
            if graph.is_weighted && is_weighted(weights) {
                fill(weights, room, edges.iter().map(|&(_, weight)| weight))?;
            }
        }
        Ok(())
    }
}
