/* Matching, order, every size and mode, probes and requests. */
#include "check.h"

#define WORLD MPI_COMM_WORLD
enum { MOST = 300000, FLOOD = 500 };
static int out[MOST], in[2 * MOST];

static void every_size(void) {
    MPI_Datatype every_other;
    MPI_Type_create_resized(MPI_INT, 0, 2 * sizeof(int), &every_other);
    MPI_Type_commit(&every_other);
    for (int count = 0; count <= MOST; count = 3 * count + 1) {
        MPI_Status status;
        int received;
        for (int i = 0; i < count; i++) out[i] = rank + count + i;
        MPI_Sendrecv(out, count, MPI_INT, right, count, in, MOST, every_other, MPI_ANY_SOURCE, count, WORLD, &status);
        MPI_Get_count(&status, MPI_INT, &received);
        CHECK(received == count && status.MPI_SOURCE == left && status.MPI_TAG == count);
        for (int i = 0; i < count; i++) CHECK(in[2 * i] == left + count + i && in[2 * i + 1] == 0);
        MPI_Sendrecv_replace(out, count, MPI_INT, left, MOST, right, MOST, WORLD, MPI_STATUS_IGNORE);
        CHECK(count == 0 || out[count - 1] == right + 2 * count - 1);
    }
    MPI_Type_free(&every_other);
}

/* More than any buffer holds, in mixed sizes, before a single receive. */
static void order(void) {
    MPI_Request sent[FLOOD];
    for (int i = 0; i < MOST; i++) out[i] = i;
    for (int i = 0; i < FLOOD; i++) MPI_Isend(out + i, 1 + i * i % 5000, MPI_INT, right, i % 2, WORLD, &sent[i]);
    for (int tag = 1; tag >= 0; tag--)
        for (int i = tag; i < FLOOD; i += 2) {
            MPI_Recv(in, MOST, MPI_INT, left, tag, WORLD, MPI_STATUS_IGNORE);
            CHECK(in[0] == i && in[i * i % 5000] == i + i * i % 5000);
        }
    MPI_Waitall(FLOOD, sent, MPI_STATUSES_IGNORE);
    CHECK(sent[FLOOD - 1] == MPI_REQUEST_NULL);
}

static void requests(void) {
    MPI_Request pair[2];
    MPI_Status status;
    MPI_Message message;
    int flag, index, value = -1;
    MPI_Issend(&rank, 1, MPI_INT, right, 5, WORLD, &pair[0]);
    MPI_Test(&pair[0], &flag, MPI_STATUS_IGNORE);
    CHECK(!flag);
    MPI_Barrier(WORLD);
    do MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &flag, &status);
    while (!flag);
    CHECK(status.MPI_TAG == 5);
    MPI_Mprobe(left, 5, WORLD, &message, &status);
    MPI_Mrecv(&value, 1, MPI_INT, &message, &status);
    MPI_Irecv(&flag, 1, MPI_INT, left, 99, WORLD, &pair[1]);
    MPI_Waitany(2, pair, &index, &status);
    CHECK(value == left && index == 0);
    MPI_Cancel(&pair[1]);
    MPI_Wait(&pair[1], &status);
    MPI_Test_cancelled(&status, &flag);
    CHECK(flag);

    MPI_Recv_init(&value, 1, MPI_INT, left, 6, WORLD, &pair[0]);
    MPI_Send_init(&index, 1, MPI_INT, right, 6, WORLD, &pair[1]);
    for (index = 0; index < 3; index++) {
        MPI_Startall(2, pair);
        int indices[2], found = 0;
        while (found != MPI_UNDEFINED) MPI_Waitsome(2, pair, &found, indices, MPI_STATUSES_IGNORE);
        CHECK(value == index);
    }
    MPI_Request_free(&pair[0]);
    MPI_Request_free(&pair[1]);

    /* The receive must be served while its rank is in a barrier. */
    MPI_Irecv(in, MOST, MPI_INT, left, 7, WORLD, &pair[0]);
    MPI_Ssend(out, rank == 0 ? MOST : 0, MPI_INT, right, 7, WORLD);
    MPI_Barrier(WORLD);
    MPI_Wait(&pair[0], MPI_STATUS_IGNORE);
    MPI_Recv(in, 1, MPI_INT, MPI_PROC_NULL, 0, WORLD, &status);
    CHECK(status.MPI_SOURCE == MPI_PROC_NULL);
}

static void statuses(void) {
    MPI_Request request, none = MPI_REQUEST_NULL;
    MPI_Status status;
    int flag, value;
    MPI_Recv_init(&value, 1, MPI_INT, rank, 9, WORLD, &request);
    MPI_Start(&request);
    MPI_Cancel(&request);
    MPI_Request_get_status(request, &flag, &status);
    CHECK(flag);
    MPI_Test_cancelled(&status, &flag);
    CHECK(flag);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Start(&request);
    MPI_Send(&rank, 1, MPI_INT, rank, 9, WORLD);
    MPI_Wait(&request, &status);
    MPI_Test_cancelled(&status, &flag);
    CHECK(!flag && value == rank);
    MPI_Fint integers[MPI_F_STATUS_SIZE];
    MPI_Status copy;
    MPI_Status_c2f(&status, integers);
    MPI_Status_f2c(integers, &copy);
    MPI_Get_count(&copy, MPI_INT, &value);
    CHECK(integers[MPI_F_SOURCE] == rank && integers[MPI_F_TAG] == 9 && copy.MPI_TAG == 9 && value == 1);
    EXPECT_ERROR(MPI_ERR_ARG, MPI_Test_cancelled(MPI_STATUS_IGNORE, &flag));
    MPI_Request_free(&request);
    status.MPI_ERROR = -1;
    MPI_Waitall(1, &none, &status);
    CHECK(status.MPI_ERROR == MPI_SUCCESS && status.MPI_TAG == MPI_ANY_TAG);
}

static void errors(void) {
    MPI_Request stale = 0x1234;
    EXPECT_ERROR(MPI_ERR_RANK, MPI_Send(out, 1, MPI_INT, size, 0, WORLD));
    EXPECT_ERROR(MPI_ERR_RANK, MPI_Recv(in, 1, MPI_INT, -7, 0, WORLD, MPI_STATUS_IGNORE));
    EXPECT_ERROR(MPI_ERR_COUNT, MPI_Send(out, -1, MPI_INT, 0, 0, WORLD));
    EXPECT_ERROR(MPI_ERR_TAG, MPI_Send(out, 1, MPI_INT, 0, -5, WORLD));
    EXPECT_ERROR(MPI_ERR_COMM, MPI_Send(out, 1, MPI_INT, 0, 0, MPI_COMM_NULL));
    EXPECT_ERROR(MPI_ERR_TYPE, MPI_Send(out, 1, WORLD, 0, 0, WORLD));
    EXPECT_ERROR(MPI_ERR_REQUEST, MPI_Wait(&stale, MPI_STATUS_IGNORE));
    EXPECT_ERROR(MPI_ERR_RANK, MPI_Send_init(out, 1, MPI_INT, size, 0, WORLD, &stale));
    EXPECT_ERROR(MPI_ERR_TAG, MPI_Recv_init(in, 1, MPI_INT, 0, -5, WORLD, &stale));
    EXPECT_ERROR(MPI_ERR_TAG, MPI_Send(out, 1, MPI_INT, MPI_PROC_NULL, -5, WORLD));
    EXPECT_ERROR(MPI_ERR_TAG, MPI_Probe(MPI_PROC_NULL, -5, WORLD, MPI_STATUS_IGNORE));
    in[1] = -1;
    EXPECT_ERROR(MPI_ERR_TRUNCATE, MPI_Sendrecv(out, MOST, MPI_INT, right, 8, in, 1, MPI_INT, left, 8, WORLD, MPI_STATUS_IGNORE));
    CHECK(in[1] == -1);
}

int main(void) {
    begin();
    every_size();
    order();
    requests();
    statuses();
    errors();
    return finish();
}
