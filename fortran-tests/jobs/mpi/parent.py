"""Spawns two Fortran children from the folder that is its argument, merges with them and joins their graph."""

import sys

from mpi4py import MPI

info = MPI.Info.Create()
info.Set("path", sys.argv[1])
children = MPI.COMM_SELF.Spawn_multiple(["program", "program"], [["0"], ["1"]], [1, 1], [info, info])
merged = children.Merge(False)
assert (merged.Get_rank(), merged.Get_size()) == (0, 3)
graph = merged.Create_dist_graph([0], [0], [], MPI.UNWEIGHTED)  # type: ignore[arg-type]  # The stubs omit this form.
sources, targets, weights = graph.Get_dist_neighbors()
assert (sorted(sources), targets, weights) == ([1, 2], [], None)
merged.Disconnect()
graph.Disconnect()
children.Disconnect()
print("ok")
