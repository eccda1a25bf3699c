//! Cartesian grids and distributed graphs (MPI 4.0, chapter 8). Ranks always keep their order.

use std::collections::BTreeMap;

use super::collectives::Transfer;
use super::{Class, Comm, Data, Error, Result};
use crate::wire::{pack, unpack};

/// A neighbour's rank, and the weight of the edge.
pub type Edge = (usize, i32);

/// A neighbour's rank, and the tag of its messages. `None` lies beyond an edge.
pub type Neighbour = Option<(usize, i32)>;

#[derive(Clone)]
pub enum Topology {
    Grid(Grid),
    Graph(Graph),
}

/// For each dimension, slowest first, its extent and whether it wraps round.
#[derive(Clone)]
pub struct Grid(pub Vec<(usize, bool)>);

#[derive(Clone, Default)]
pub struct Graph {
    pub sources: Vec<Edge>,
    pub destinations: Vec<Edge>,
    pub is_weighted: bool,
}

impl Grid {
    pub fn coordinates(&self, mut rank: usize) -> Vec<i64> {
        let mut all = vec![0; self.0.len()];
        for (coordinate, (extent, _)) in all.iter_mut().zip(&self.0).rev() {
            (*coordinate, rank) = ((rank % extent) as i64, rank / extent);
        }
        all
    }

    /// `None` beyond an edge.
    pub fn rank(&self, coordinates: &[i64]) -> Option<usize> {
        self.0.iter().zip(coordinates).try_fold(0, |rank, (&(extent, wraps), &coordinate)| {
            let inside = coordinate.rem_euclid(extent as i64);
            (wraps || inside == coordinate).then_some(rank * extent + inside as usize)
        })
    }

    pub fn shifted(&self, rank: usize, dimension: usize, steps: i64) -> Option<usize> {
        let mut coordinates = self.coordinates(rank);
        coordinates[dimension] += steps;
        self.rank(&coordinates)
    }
}

/// `count` factors of `product`, largest first, of which the largest is as small as can be.
pub fn balanced_factors(product: usize, count: usize) -> Option<Vec<usize>> {
    fn search(product: usize, count: usize, most: usize) -> Option<Vec<usize>> {
        if count == 0 || product == 1 {
            return (product == 1).then(|| vec![1; count]);
        }
        let small: Vec<_> = (1..=product.isqrt()).filter(|&factor| product.is_multiple_of(factor)).collect();
        let mut factors = small.iter().copied().chain(small.iter().rev().map(|factor| product / factor));
        factors.find_map(|factor| {
            let can_lead = factor <= most && factor.checked_pow(count as u32).is_none_or(|power| power >= product);
            Some([vec![factor], can_lead.then(|| search(product / factor, count - 1, factor))??].concat())
        })
    }
    search(product, count, product)
}

impl Comm {
    pub fn grid(&self) -> Result<&Grid> {
        if let Some(Topology::Grid(grid)) = &self.topology {
            Ok(grid)
        } else {
            Err(Error::new(Class::Topology, "it has no Cartesian topology"))
        }
    }

    pub fn graph(&self) -> Result<&Graph> {
        if let Some(Topology::Graph(graph)) = &self.topology {
            Ok(graph)
        } else {
            Err(Error::new(Class::Topology, "it has no distributed graph"))
        }
    }

    fn part_with(&self, color: Option<usize>, topology: Topology) -> Result<Option<Self>> {
        self.check_intra()?;
        let mut part = self.split(color, 0)?;
        part.iter_mut().for_each(|part| part.topology = Some(topology.clone()));
        Ok(part)
    }

    /// `None` for the ranks that are left over.
    pub fn with_grid(&self, grid: Grid) -> Result<Option<Self>> {
        let size = grid.0.iter().try_fold(1usize, |size, (extent, _)| size.checked_mul(*extent));
        let size = size.filter(|size| (1..=self.size()).contains(size));
        let size =
            size.ok_or_else(|| Error::new(Class::Dims, format_args!("the grid does not fit {} ranks", self.size())))?;
        self.part_with((self.rank() < size).then_some(0), Topology::Grid(grid))
    }

    pub fn subgrid(&self, kept: &[bool]) -> Result<Option<Self>> {
        let grid = self.grid()?;
        let corner: Vec<_> =
            grid.coordinates(self.rank()).into_iter().zip(kept).map(|(at, &kept)| if kept { 0 } else { at }).collect();
        let dimensions = grid.0.iter().zip(kept).filter(|(_, kept)| **kept).map(|(dimension, _)| *dimension).collect();
        self.part_with(grid.rank(&corner), Topology::Grid(Grid(dimensions)))
    }

    pub fn with_graph(&self, graph: Graph) -> Result<Self> {
        self.check_intra()?;
        graph
            .sources
            .iter()
            .chain(&graph.destinations)
            .try_for_each(|&(rank, _)| self.group().member(rank).map(drop))?;
        let mut comm = self.dup()?;
        comm.topology = Some(Topology::Graph(graph));
        Ok(comm)
    }

    /// Any rank may declare any edge, as its source and the rest. Each is sent only to its two ends.
    pub fn with_edges(&self, edges: &[(usize, Edge)], is_weighted: bool) -> Result<Self> {
        let (mut letters, mut senders) = (BTreeMap::<usize, Vec<u8>>::new(), vec![0u32.to_ne_bytes(); self.size()]);
        for &(source, (destination, weight)) in edges {
            for (end, other, is_incoming) in [(source, destination, 0), (destination, source, 1)] {
                self.group().member(end)?;
                senders[end] = 1u32.to_ne_bytes();
                letters.entry(end).or_default().extend(pack([is_incoming, other, weight as usize]).as_flattened());
            }
        }
        let (mut comm, mut graph) = (self.with_graph(Graph::default())?, Graph { is_weighted, ..Graph::default() });
        let (hidden, mut received) = (comm.hidden(), BTreeMap::new());
        let senders = comm.merge_of_peers(senders.concat(), |left, right| {
            let counts = |bytes| <[u8]>::as_chunks(bytes).0.iter().map(|count| u32::from_ne_bytes(*count));
            counts(left).zip(counts(right)).flat_map(|(a, b)| (a + b).to_ne_bytes()).collect()
        })?;
        // SAFETY: the vectors outlive the operations on them, which are all waited for.
        unsafe {
            let send = |(&to, letter): (&usize, &Vec<u8>)| {
                hidden.send(to, -1, &Data::of_bytes(letter.as_ptr() as usize, letter.len()), false)
            };
            let sent = letters.iter().map(send).collect::<Result<Vec<_>>>()?;
            for _ in 0..u32::from_ne_bytes(senders.as_chunks().0[comm.rank()]) {
                received.extend([hidden.receive_any_bytes(None, -1)?]);
            }
            sent.into_iter().try_for_each(|request| request.wait().map(drop))?;
        }
        for ([is_incoming, other, weight], _) in
            received.values().flat_map(|letter| letter.chunks(24)).filter_map(unpack)
        {
            if is_incoming == 1 { &mut graph.sources } else { &mut graph.destinations }.push((other, weight as i32));
        }
        comm.topology = Some(Topology::Graph(graph));
        Ok(comm)
    }

    /// The sources and the destinations of a neighbourhood collective.
    pub fn neighbourhood(&self) -> Result<[Vec<Neighbour>; 2]> {
        if let Ok(grid) = self.grid() {
            // What is sent upwards arrives from below, even where both neighbours are one rank.
            let side = |flip: usize| {
                let neighbour = |index: usize| {
                    grid.shifted(self.rank(), index / 2, [-1, 1][index % 2]).zip(Some((index ^ flip) as i32))
                };
                (0..2 * grid.0.len()).map(neighbour).collect()
            };
            return Ok([side(1), side(0)]);
        }
        let graph = self.graph()?;
        Ok([&graph.sources, &graph.destinations].map(|edges| edges.iter().map(|&(rank, _)| Some((rank, 0))).collect()))
    }
}

/// One part for each neighbour that exists.
pub fn to_neighbours(neighbours: Vec<Neighbour>, parts: Vec<Data>) -> Vec<Transfer> {
    neighbours
        .into_iter()
        .zip(parts)
        .filter_map(|(neighbour, data)| neighbour.map(|(rank, tag)| (rank, tag, data)))
        .collect()
}
