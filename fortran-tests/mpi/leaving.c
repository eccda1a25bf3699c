/* Ranks that reach MPI_Finalize long before rank 0, which must still get all that they owe it. */
#include <unistd.h>

#include "check.h"

#define WORLD MPI_COMM_WORLD
enum { FLOOD = 300, LONG = 100000 };
static int numbers[LONG];

/* The sends are more than any buffer holds, and the answer to rank 0's own comes after them. */
static void leave(void) {
    MPI_Request request;
    int value;
    for (int i = 0; i < LONG; i++) numbers[i] = i;
    for (int i = 0; i <= FLOOD; i++) {
        MPI_Isend(numbers + i % FLOOD, i < FLOOD ? 1 : LONG, MPI_INT, 0, 1, WORLD, &request);
        MPI_Request_free(&request);
    }
    MPI_Recv(&value, 1, MPI_INT, 0, 2, WORLD, MPI_STATUS_IGNORE);
}

static void collect(void) {
    MPI_Request sent[size];
    for (int peer = 1; peer < size; peer++) MPI_Issend(&rank, 1, MPI_INT, peer, 2, WORLD, &sent[peer]);
    usleep(200000);
    for (int peer = 1; peer < size; peer++) {
        for (int i = 0; i <= FLOOD; i++) {
            MPI_Recv(numbers, LONG, MPI_INT, peer, 1, WORLD, MPI_STATUS_IGNORE);
            CHECK(numbers[0] == i % FLOOD);
        }
        MPI_Wait(&sent[peer], MPI_STATUS_IGNORE);
    }
}

/* A receive from a rank that has left fails only a wait that nothing else can end. */
static void listen_in_vain(void) {
    MPI_Request pair[2];
    MPI_Status status;
    int value, flag, index;
    EXPECT_ERROR(MPI_ERR_OTHER, MPI_Recv(&value, 1, MPI_INT, 1, 3, WORLD, &status));
    MPI_Irecv(&value, 1, MPI_INT, 1, 3, WORLD, &pair[0]);
    MPI_Test(&pair[0], &flag, &status);
    CHECK(!flag);
    MPI_Isend(&value, 1, MPI_INT, MPI_PROC_NULL, 3, WORLD, &pair[1]);
    MPI_Waitany(2, pair, &index, &status);
    CHECK(index == 1);
    MPI_Cancel(&pair[0]);
    MPI_Wait(&pair[0], &status);
    MPI_Test_cancelled(&status, &flag);
    CHECK(flag);
    MPI_Irecv(&value, 1, MPI_INT, 1, 3, WORLD, &pair[0]);
    EXPECT_ERROR(MPI_ERR_OTHER, MPI_Waitany(2, pair, &index, &status));
    MPI_Irecv(&value, 1, MPI_INT, 1, 3, WORLD, &pair[0]);
    EXPECT_ERROR(MPI_ERR_IN_STATUS, MPI_Waitall(2, pair, MPI_STATUSES_IGNORE));
}

int main(void) {
    begin();
    if (rank > 0) {
        leave();
    } else {
        collect();
        if (size > 1) listen_in_vain();
        puts("ok");
    }
    return MPI_Finalize();
}
