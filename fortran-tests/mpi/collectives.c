/* Every blocking collective, in the world, in parts of it and between two groups. */
#include <unistd.h>

#include "check.h"

enum { MOST = 40000, RANKS = 16 };
static int out[MOST * RANKS], in[MOST * RANKS];

static void keep_first(void *first, void *second, int *count, MPI_Datatype *type) {
    (void)type;
    memcpy(second, first, *count * sizeof(int));
}

static void within(MPI_Comm comm, int count) {
    int me, n, counts[RANKS], starts[RANKS], last = count - 1;
    MPI_Op first;
    MPI_Comm_rank(comm, &me);
    MPI_Comm_size(comm, &n);
    MPI_Op_create(keep_first, 0, &first);
    for (int i = 0; i < n * count; i++) out[i] = 1000 * me + i / count;
    for (int i = 0; i < n; i++) counts[i] = count, starts[i] = (n - 1 - i) * count;

    in[last] = me;
    MPI_Bcast(in, count, MPI_INT, n - 1, comm);
    CHECK(in[last] == n - 1);
    MPI_Allreduce(out, in, count, MPI_INT, MPI_SUM, comm);
    CHECK(in[last] == 500 * n * (n - 1));
    MPI_Reduce(out, me == n / 2 ? in : NULL, count, MPI_INT, first, n / 2, comm);
    CHECK(out[last] == 1000 * me && (me != n / 2 || in[last] == 0));
    MPI_Scan(out, in, count, MPI_INT, MPI_SUM, comm);
    CHECK(in[last] == 500 * me * (me + 1));
    MPI_Exscan(out, in, count, MPI_INT, MPI_MAX, comm);
    CHECK(me == 0 || in[last] == 1000 * (me - 1));
    MPI_Reduce_scatter(out, in, counts, MPI_INT, MPI_SUM, comm);
    CHECK(in[last] == 500 * n * (n - 1) + n * me);

    MPI_Gatherv(out, count, MPI_INT, in, counts, starts, MPI_INT, 0, comm);
    CHECK(me != 0 || in[last] == 1000 * (n - 1));
    MPI_Scatter(out, count, MPI_INT, in, count, MPI_INT, n - 1, comm);
    CHECK(in[last] == 1000 * (n - 1) + me);
    in[me * count + last] = -me;
    MPI_Allgather(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, in, count, MPI_INT, comm);
    for (int i = 0; i < n; i++) CHECK(in[i * count + last] == -i);
    MPI_Alltoallv(out, counts, starts, MPI_INT, in, counts, starts, MPI_INT, comm);
    for (int i = 0; i < n; i++) CHECK(in[starts[i]] == 1000 * i + n - 1 - me);
    MPI_Alltoall(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, out, count, MPI_INT, comm);
    for (int i = 0; i < n; i++) CHECK(out[i * count + last] == 1000 * i + me);
    MPI_Op_free(&first);
}

static void between(MPI_Comm half) {
    MPI_Comm both, copy, merged;
    int others, sum, me, value = rank, odd = rank % 2;
    /* The leaders' exchange is not for a receive of the program's. */
    MPI_Request pending;
    MPI_Irecv(in, MOST, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &pending);
    MPI_Intercomm_create(half, 0, MPI_COMM_WORLD, size - 1 - ((size - 1) % 2 == odd), 3, &both);
    MPI_Send(&rank, 1, MPI_INT, rank, 3, MPI_COMM_WORLD);
    MPI_Wait(&pending, MPI_STATUS_IGNORE);
    CHECK(in[0] == rank);
    MPI_Comm_dup(both, &copy);
    MPI_Comm_remote_size(copy, &others);
    MPI_Comm_rank(copy, &me);
    CHECK(others == (size + odd) / 2);
    MPI_Bcast(&value, 1, MPI_INT, odd ? 0 : me == 0 ? MPI_ROOT : MPI_PROC_NULL, copy);
    CHECK(!odd || value == (size - 1) / 2 * 2);
    MPI_Allreduce(&odd, &sum, 1, MPI_INT, MPI_SUM, copy);
    CHECK(sum == (odd ? 0 : others));
    MPI_Allgather(&rank, 1, MPI_INT, in, 1, MPI_INT, copy);
    CHECK(in[others - 1] == !odd);
    MPI_Intercomm_merge(both, odd, &merged);
    MPI_Comm_rank(merged, &value);
    CHECK(value == me + odd * others);
    within(merged, 3);
    MPI_Comm_disconnect(&copy);
    CHECK(copy == MPI_COMM_NULL);
}

/* Odd ranks run ahead into a gather while the even ones still split the communicator that was made just before. */
static void overlapping(void) {
    MPI_Comm half, all, part;
    int members, found;
    MPI_Comm_split(MPI_COMM_WORLD, rank % 2, 0, &half);
    MPI_Comm_dup(MPI_COMM_WORLD, &all);
    if (rank % 2 == 0) {
        usleep(50000);
        MPI_Comm_split(half, 0, 0, &part);
        MPI_Comm_size(half, &members);
        MPI_Comm_size(part, &found);
        CHECK(found == members);
    }
    MPI_Gather(&rank, 1, MPI_INT, in, 1, MPI_INT, 0, all);
    for (int i = 0; rank == 0 && i < size; i++) CHECK(in[i] == i);
}

/* Only neighbours exchange data, and the empty parts have no type. */
static void sparse(void) {
    int sent[RANKS] = {0}, received[RANKS] = {0}, starts[RANKS] = {0}, value = -1;
    MPI_Datatype sent_types[RANKS], received_types[RANKS];
    for (int i = 0; i < RANKS; i++) sent_types[i] = received_types[i] = MPI_DATATYPE_NULL;
    sent[right] = received[left] = 1;
    sent_types[right] = received_types[left] = MPI_INT;
    MPI_Alltoallw(&rank, sent, starts, sent_types, &value, received, starts, received_types, MPI_COMM_WORLD);
    CHECK(value == left);
    CHECK(MPI_Alltoall(NULL, 0, MPI_DATATYPE_NULL, NULL, 0, MPI_DATATYPE_NULL, MPI_COMM_WORLD) == MPI_SUCCESS);
    EXPECT_ERROR(MPI_ERR_TYPE, MPI_Bcast(&value, 1, MPI_DATATYPE_NULL, 0, MPI_COMM_WORLD));
}

static void groups(void) {
    MPI_Group all, evens, rest;
    MPI_Comm some;
    int range[1][3] = {{(size - 1) / 2 * 2, 0, -2}}, count, zero = 0, verdict;
    MPI_Comm_group(MPI_COMM_WORLD, &all);
    MPI_Group_range_incl(all, 1, range, &evens);
    MPI_Group_difference(all, evens, &rest);
    MPI_Group_size(rest, &count);
    CHECK(count == size / 2);
    MPI_Group_translate_ranks(all, 1, &zero, evens, &count);
    CHECK(count == (size - 1) / 2);
    if (rank % 2 == 0) {
        MPI_Comm_create_group(MPI_COMM_WORLD, evens, 4, &some);
        within(some, 2);
    }
    MPI_Comm_create(MPI_COMM_WORLD, rest, &some);
    CHECK((some == MPI_COMM_NULL) == (rank % 2 == 0));
    MPI_Comm_split(MPI_COMM_WORLD, 0, -rank, &some);
    MPI_Comm_compare(some, MPI_COMM_WORLD, &verdict);
    CHECK(verdict == (size == 1 ? MPI_CONGRUENT : MPI_SIMILAR));
    EXPECT_ERROR(MPI_ERR_RANK, MPI_Group_incl(all, 1, &size, &rest));
    EXPECT_ERROR(MPI_ERR_ROOT, MPI_Bcast(in, 1, MPI_INT, size, MPI_COMM_WORLD));
    EXPECT_ERROR(MPI_ERR_OP, MPI_Allreduce(out, in, 1, MPI_INT, MPI_OP_NULL, MPI_COMM_WORLD));
}

int main(void) {
    MPI_Comm half;
    begin();
    MPI_Comm_split(MPI_COMM_WORLD, rank % 2, -rank, &half);
    for (int count = 1; count <= MOST; count *= 200) {
        within(MPI_COMM_WORLD, count);
        within(half, count);
    }
    within(MPI_COMM_SELF, 5);
    if (size > 1) between(half);
    overlapping();
    sparse();
    groups();
    return finish();
}
