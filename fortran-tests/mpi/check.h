/* What the MPI test programs share. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int rank, size, left, right;

#define CHECK(condition) \
    ((condition) ? (void)0 : (fprintf(stderr, "rank %d: line %d is wrong\n", rank, __LINE__), (void)MPI_Abort(MPI_COMM_WORLD, 99)))

/* For objects that keep their handler, the test must set MPI_ERRORS_RETURN itself. */
#define EXPECT_ERROR(wanted, call)                                     \
    do {                                                               \
        int found = MPI_SUCCESS;                                       \
        MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);    \
        MPI_Error_class(call, &found);                                 \
        MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_ARE_FATAL); \
        CHECK(found == wanted);                                        \
    } while (0)

static inline void begin(void) {
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    left = (rank + size - 1) % size;
    right = (rank + 1) % size;
}

static inline int finish(void) {
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 0) puts("ok");
    return MPI_Finalize();
}
