/* Spawns three copies of itself, on the host that the second argument names. The first says how things go on. */
#include <unistd.h>

#include "../../mpi/check.h"

enum { CHILDREN = 3, LONG = 1 << 18 };

static void exchange(MPI_Comm others, int is_child) {
    static int out[LONG], in[LONG];
    int own, all, sum;
    MPI_Comm merged;
    MPI_Intercomm_merge(others, is_child, &merged);
    MPI_Comm_rank(merged, &own);
    MPI_Comm_size(merged, &all);
    CHECK(is_child ? own == all - CHILDREN + rank : own == rank && all == size + CHILDREN);
    MPI_Allreduce(&own, &sum, 1, MPI_INT, MPI_SUM, merged);
    CHECK(sum == all * (all - 1) / 2);
    for (int step = 1; step < all; step++) {
        int from = (own + all - step) % all;
        out[LONG - 1] = own;
        MPI_Sendrecv(out, LONG, MPI_INT, (own + step) % all, 0, in, LONG, MPI_INT, from, 0, merged, MPI_STATUS_IGNORE);
        CHECK(in[LONG - 1] == from);
    }
    MPI_Comm_free(&merged);
}

int main(int count, char **words) {
    MPI_Comm others;
    MPI_Info info;
    const char *plan = words[1];
    begin();
    if (!strcmp(plan, "fatal")) MPI_Send(NULL, 0, MPI_INT, size, 0, MPI_COMM_WORLD);
    if (!strcmp(plan, "late_status")) return MPI_Finalize() + (rank == size - 1 ? 7 : 0);
    MPI_Comm_get_parent(&others);
    int is_child = others != MPI_COMM_NULL;
    if (!is_child && !strcmp(plan, "wrong_secret")) {
        char *script[] = {"-c", "CAF_PARENT=${CAF_PARENT%,*},1 exec \"$0\" finish", words[0], NULL};
        EXPECT_ERROR(MPI_ERR_SPAWN, MPI_Comm_spawn("sh", script, 1, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &others, NULL));
        return finish();
    }
    if (!is_child) {
        MPI_Info_create(&info);
        MPI_Info_set(info, "wdir", "/");
        if (count > 2) MPI_Info_set(info, "host", words[2]);
        MPI_Comm_spawn(words[0], words + 1, CHILDREN, info, size - 1, MPI_COMM_WORLD, &others, MPI_ERRCODES_IGNORE);
    }
    if (!strcmp(plan, is_child ? "child_aborts" : "parent_aborts")) MPI_Abort(MPI_COMM_WORLD, 5);
    exchange(others, is_child);
    MPI_Comm_disconnect(&others);
    if (!is_child) return finish();

    char text[MPI_MAX_PROCESSOR_NAME];
    CHECK(!strcmp(getcwd(text, sizeof text), "/"));
    MPI_Get_processor_name(text, &(int){0});
    CHECK(count == 2 || !strcmp(text, words[2]));
    MPI_Finalize();
    if (rank == 0) puts("the children have ended");
}
