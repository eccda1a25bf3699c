/* Where the error of a request or a message goes: to which handler, and into which statuses. */
#include "check.h"

enum { UNTOUCHED = 12345 };
static int calls, handled, value;
static MPI_Comm comm, handled_by;

static void handle(MPI_Comm *owner, int *code, ...) {
    calls++;
    handled_by = *owner;
    MPI_Error_class(*code, &handled);
}

/* The world's handler is fatal throughout. */
#define EXPECT_HANDLED(wanted, call)                                                           \
    do {                                                                                       \
        calls = 0;                                                                             \
        CHECK((call) != MPI_SUCCESS && calls == 1 && handled == wanted && handled_by == comm); \
    } while (0)

static int class_of(MPI_Status status) {
    int class;
    MPI_Error_class(status.MPI_ERROR, &class);
    return class;
}

/* A receive of one number, which `count` numbers have met. */
static MPI_Request receive(int count) {
    MPI_Request request;
    MPI_Irecv(&value, 1, MPI_INT, rank, 1, comm, &request);
    MPI_Send((int[]){7, 8}, count, MPI_INT, rank, 1, comm);
    return request;
}

/* A message of two numbers. */
static MPI_Message claim(void) {
    static int pair[2] = {7, 8};
    MPI_Request request;
    MPI_Message message;
    MPI_Isend(pair, 2, MPI_INT, rank, 2, comm, &request);
    MPI_Request_free(&request);
    MPI_Mprobe(rank, 2, comm, &message, MPI_STATUS_IGNORE);
    return message;
}

static int complete(int way, MPI_Request *request, MPI_Status *status) {
    int flag, index;
    switch (way) {
    case 0: return MPI_Wait(request, status);
    case 1: return MPI_Test(request, &flag, status);
    case 2: return MPI_Waitany(1, request, &index, status);
    case 3: return MPI_Testany(1, request, &index, &flag, status);
    case 4: return MPI_Waitall(1, request, status);
    case 5: return MPI_Testall(1, request, &flag, status);
    case 6: return MPI_Waitsome(1, request, &flag, &index, status);
    default: return MPI_Testsome(1, request, &flag, &index, status);
    }
}

static void error_fields(void) {
    for (int way = 0; way < 8; way++) {
        MPI_Status status = {.MPI_ERROR = UNTOUCHED};
        MPI_Request request = receive(1);
        CHECK(complete(way, &request, &status) == MPI_SUCCESS);
        CHECK(request == MPI_REQUEST_NULL && status.MPI_TAG == 1 && status.MPI_ERROR == UNTOUCHED);
        request = receive(2);
        status.MPI_TAG = UNTOUCHED;
        EXPECT_HANDLED((way < 4 ? MPI_ERR_TRUNCATE : MPI_ERR_IN_STATUS), complete(way, &request, &status));
        CHECK(way < 4 ? status.MPI_ERROR == UNTOUCHED : class_of(status) == MPI_ERR_TRUNCATE);
        CHECK(status.MPI_SOURCE == rank && status.MPI_TAG == 1);
    }

    MPI_Status all[4] = {[0 ... 3] = {.MPI_ERROR = UNTOUCHED}};
    MPI_Request requests[4] = {receive(1), MPI_REQUEST_NULL};
    requests[2] = receive(2);
    requests[3] = receive(1);
    EXPECT_HANDLED(MPI_ERR_IN_STATUS, MPI_Waitall(4, requests, all));
    CHECK(all[0].MPI_ERROR == MPI_SUCCESS && all[1].MPI_ERROR == MPI_SUCCESS && class_of(all[2]) == MPI_ERR_TRUNCATE);
    CHECK(all[3].MPI_ERROR == (requests[3] == MPI_REQUEST_NULL ? MPI_SUCCESS : MPI_ERR_PENDING));
    MPI_Wait(&requests[3], MPI_STATUS_IGNORE);

    MPI_Status status = {.MPI_ERROR = UNTOUCHED};
    MPI_Sendrecv(&rank, 1, MPI_INT, right, 3, &value, 1, MPI_INT, left, 3, comm, &status);
    MPI_Recv(&value, 1, MPI_INT, MPI_PROC_NULL, 3, comm, &status);
    CHECK(status.MPI_ERROR == UNTOUCHED);
}

/* A receive with wildcards learns whose message was too long. */
static void truncation(void) {
    MPI_Status status;
    MPI_Request request;
    int pair[2] = {7, 8}, count;
    MPI_Isend(pair, 2, MPI_INT, rank, 5, comm, &request);
    EXPECT_HANDLED(MPI_ERR_TRUNCATE, MPI_Recv(&value, 1, MPI_INT, rank, MPI_ANY_TAG, comm, &status));
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Get_count(&status, MPI_INT, &count);
    CHECK(status.MPI_TAG == 5 && count == 1);
    EXPECT_HANDLED(MPI_ERR_TRUNCATE, MPI_Sendrecv(pair, 2, MPI_INT, right, 6, &value, 1, MPI_INT, MPI_ANY_SOURCE, 6, comm, &status));
    CHECK(status.MPI_SOURCE == left && status.MPI_TAG == 6);
    MPI_Message message = claim();
    EXPECT_HANDLED(MPI_ERR_TRUNCATE, MPI_Mrecv(&value, 1, MPI_INT, &message, &status));
    CHECK(status.MPI_SOURCE == rank && status.MPI_TAG == 2);
}

static void requests(void) {
    int flag;
    MPI_Request request = receive(2);
    EXPECT_HANDLED(MPI_ERR_TRUNCATE, MPI_Request_get_status(request, &flag, MPI_STATUS_IGNORE));
    EXPECT_HANDLED(MPI_ERR_TRUNCATE, MPI_Wait(&request, MPI_STATUS_IGNORE));
    MPI_Recv_init(&value, 1, MPI_INT, rank, 4, comm, &request);
    MPI_Start(&request);
    EXPECT_HANDLED(MPI_ERR_REQUEST, MPI_Start(&request));
    EXPECT_HANDLED(MPI_ERR_REQUEST, MPI_Startall(1, &request));
    MPI_Cancel(&request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Request_free(&request);
}

static void messages(void) {
    MPI_Request request;
    MPI_Message message = claim();
    EXPECT_HANDLED(MPI_ERR_COUNT, MPI_Mrecv(&value, -1, MPI_INT, &message, MPI_STATUS_IGNORE));
    EXPECT_HANDLED(MPI_ERR_COUNT, MPI_Imrecv(&value, -1, MPI_INT, &message, &request));
    EXPECT_HANDLED(MPI_ERR_TRUNCATE, MPI_Mrecv(&value, 1, MPI_INT, &message, MPI_STATUS_IGNORE));
    message = claim();
    CHECK(MPI_Imrecv(&value, 1, MPI_INT, &message, &request) == MPI_SUCCESS && message == MPI_MESSAGE_NULL);
    EXPECT_HANDLED(MPI_ERR_TRUNCATE, MPI_Wait(&request, MPI_STATUS_IGNORE));
}

static int refuse(MPI_Comm owner, int key, void *attribute, void *state) {
    (void)owner, (void)key, (void)attribute;
    return (*(int *)state)-- > 0 ? MPI_ERR_OTHER : MPI_SUCCESS;
}

/* What is under way keeps the handler of a freed communicator, whose handle is used again only afterwards. */
static void freeing(void) {
    int key, refusals = 1;
    MPI_Comm freed = comm, next, others[2];
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, refuse, &key, &refusals);
    MPI_Comm_set_attr(comm, key, NULL);
    EXPECT_HANDLED(MPI_ERR_OTHER, MPI_Comm_free(&freed));

    MPI_Request request = receive(2);
    MPI_Message message = claim();
    MPI_Comm_free(&freed);
    MPI_Comm_dup(MPI_COMM_WORLD, &next);
    EXPECT_HANDLED(MPI_ERR_TRUNCATE, MPI_Wait(&request, MPI_STATUS_IGNORE));
    EXPECT_HANDLED(MPI_ERR_TRUNCATE, MPI_Mrecv(&value, 1, MPI_INT, &message, MPI_STATUS_IGNORE));
    MPI_Comm_free(&next);
    for (int i = 0; i < 2; i++) {
        MPI_Errhandler handler;
        MPI_Comm_dup(MPI_COMM_WORLD, &others[i]);
        MPI_Comm_get_errhandler(others[i], &handler);
        CHECK(handler == MPI_ERRORS_ARE_FATAL);
    }
    CHECK(others[0] == comm || others[1] == comm);
}

int main(void) {
    MPI_Errhandler handler;
    begin();
    MPI_Comm_create_errhandler(handle, &handler);
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    MPI_Comm_set_errhandler(comm, handler);
    error_fields();
    truncation();
    requests();
    messages();
    freeing();
    return finish();
}
