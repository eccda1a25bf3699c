"""Spawns two Fortran children from the folder that is its argument, merges with them and joins their graph."""

import sys

from mpi4py import MPI

info = MPI.Info.Create()
info.Set("path", sys.argv[1])
children = MPI.COMM_SELF.Spawn_multiple(["program", "program"], [["0"], ["1"]], [1, 1], [info, info])
merged = children.Merge(False)
assert (merged.Get_rank(), merged.Get_size()) == (0, 3)
graph = merged.Create_dist_graph([0], [0], [], MPI.UNWEIGHTED)
assert graph.Get_dist_neighbors_count() == (2, 0, False)
assert sorted(graph.Get_dist_neighbors()[0]) == [1, 2]
merged.Disconnect()
graph.Disconnect()
children.Disconnect()
print("ok")
