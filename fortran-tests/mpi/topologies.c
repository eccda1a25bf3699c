/* Grids and graphs, with their neighbourhood collectives. Graphs are made thousands of times, and never freed. */
#include "check.h"

static void graphs(void) {
    MPI_Comm ring;
    int one = 1, weight = 10 + rank, in, out, weighted, source, destination, weights[2], got;
    for (int round = 0; round < 2000; round++) {
        /* Each rank declares the edge that ends at itself. */
        MPI_Dist_graph_create(MPI_COMM_WORLD, 1, &left, &one, &rank, &weight, MPI_INFO_NULL, 1, &ring);
        MPI_Dist_graph_neighbors_count(ring, &in, &out, &weighted);
        CHECK(in == 1 && out == 1 && weighted);
    }
    MPI_Dist_graph_neighbors(ring, 1, &source, &weights[0], 1, &destination, &weights[1]);
    CHECK(source == left && destination == right && weights[0] == 10 + rank && weights[1] == 10 + right);
    MPI_Neighbor_allgather(&rank, 1, MPI_INT, &got, 1, MPI_INT, ring);
    CHECK(got == left);
    MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, 1, &right, MPI_UNWEIGHTED, 1, &left, MPI_UNWEIGHTED, MPI_INFO_NULL, 0, &ring);
    MPI_Neighbor_alltoall(&rank, 1, MPI_INT, &got, 1, MPI_INT, ring);
    CHECK(got == right);
    MPI_Aint from, to;
    MPI_Datatype type = MPI_INT;
    MPI_Get_address(&weight, &from);
    MPI_Get_address(&got, &to);
    MPI_Neighbor_alltoallw(MPI_BOTTOM, &one, &from, &type, MPI_BOTTOM, &one, &to, &type, ring);
    CHECK(got == 10 + right);
    EXPECT_ERROR(MPI_ERR_TOPOLOGY, MPI_Dist_graph_neighbors_count(MPI_COMM_WORLD, &in, &out, &weighted));
}

static void grids(void) {
    MPI_Comm grid, row;
    int extents[3] = {0, 2, 0}, periods[2] = {1, 0}, at[2], below, above, count;
    MPI_Dims_create(24, 3, extents);
    CHECK(extents[0] == 4 && extents[1] == 2 && extents[2] == 3);
    extents[0] = extents[1] = 0;
    MPI_Dims_create(size, 2, extents);
    MPI_Cart_create(MPI_COMM_WORLD, 2, extents, periods, 1, &grid);
    MPI_Cart_coords(grid, rank, 2, at);
    CHECK(at[0] * extents[1] + at[1] == rank);
    MPI_Cart_shift(grid, 0, 1, &below, &above);
    CHECK(above == (rank + extents[1]) % size);
    int out[4] = {4 * rank, 4 * rank + 1, 4 * rank + 2, 4 * rank + 3}, in[4] = {-1, -1, -1, -1};
    MPI_Neighbor_alltoall(out, 1, MPI_INT, in, 1, MPI_INT, grid);
    CHECK(in[0] == 4 * below + 1 && in[1] == 4 * above && in[2] == (at[1] == 0 ? -1 : 4 * (rank - 1) + 3));
    MPI_Cart_sub(grid, (int[]){0, 1}, &row);
    MPI_Comm_size(row, &count);
    CHECK(count == extents[1]);
}

int main(void) {
    begin();
    graphs();
    grids();
    return finish();
}
