/* Every kind of window under every kind of synchronisation, and the errors of each. */
#include <unistd.h>

#include "check.h"

enum { LENGTH = 200000, ROUNDS = 100 };

/* This rank's part, and the displacement of element `index` on `target`. */
static int *own;
static MPI_Aint starts[64], step;
static MPI_Aint at(int target, int index) { return starts[target] + step * index; }

static void clear(MPI_Win win) {
    MPI_Win_fence(0, win);
    for (int i = 0; i < LENGTH; i++) own[i] = 0;
    MPI_Win_fence(MPI_MODE_NOSUCCEED, win);
}

static void fences(MPI_Win win) {
    static int values[LENGTH], back[LENGTH];
    for (int i = 0; i < LENGTH; i++) values[i] = rank + i;
    MPI_Win_fence(0, win);
    MPI_Put(values, LENGTH, MPI_INT, right, at(right, 0), LENGTH, MPI_INT, win);
    MPI_Put(values, 1, MPI_INT, MPI_PROC_NULL, 0, 1, MPI_INT, win);
    MPI_Win_fence(0, win);
    MPI_Get(back, LENGTH, MPI_INT, right, at(right, 0), LENGTH, MPI_INT, win);
    MPI_Win_fence(0, win);
    for (int i = 0; i < LENGTH; i++) CHECK(own[i] == left + i && back[i] == rank + i);
}

/* A new window's owner has a moment to set it, within a host. */
static void initial_values(void) {
    MPI_Comm host;
    MPI_Win win;
    int value, members;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host);
    MPI_Comm_size(host, &members);
    for (int round = 1; round <= ROUNDS; round++) {
        MPI_Win_allocate(sizeof(int), sizeof(int), MPI_INFO_NULL, host, &own, &win);
        *own = round;
        MPI_Win_lock(MPI_LOCK_SHARED, round % members, 0, win);
        MPI_Get(&value, 1, MPI_INT, round % members, 0, 1, MPI_INT, win);
        MPI_Win_unlock(round % members, win);
        CHECK(value == round);
        MPI_Win_free(&win);
    }
    MPI_Comm_free(&host);
}

/* As in a message, the origin may have less than the target has room for. */
static void short_origin(void) {
    MPI_Datatype alternate;
    MPI_Win win;
    int part[5] = {0};
    MPI_Type_vector(3, 1, 2, MPI_INT, &alternate);
    MPI_Type_commit(&alternate);
    MPI_Win_create(part, sizeof part, sizeof(int), MPI_INFO_NULL, MPI_COMM_WORLD, &win);
    MPI_Win_fence(0, win);
    MPI_Put((int[]){1, 2}, 2, MPI_INT, right, 0, 1, alternate, win);
    MPI_Win_fence(0, win);
    CHECK(memcmp(part, (int[]){1, 0, 2, 0, 0}, sizeof part) == 0);
    part[4] = 9;
    MPI_Win_fence(0, win);
    MPI_Accumulate((int[]){10, 20, -1}, 2, MPI_INT, right, 0, 1, alternate, MPI_SUM, win);
    MPI_Accumulate((int[]){100, -1}, 1, MPI_INT, right, 0, 5, MPI_INT, MPI_SUM, win);
    MPI_Win_fence(0, win);
    CHECK(memcmp(part, (int[]){111, 0, 22, 0, 9}, sizeof part) == 0);
    MPI_Win_fence(0, win);

    /* The result has all of the target, even the part that the origin does not reach. */
    int strided[4] = {0}, whole[5] = {0};
    MPI_Get_accumulate((int[]){5, 6, -1}, 2, MPI_INT, strided, 4, MPI_INT, right, 0, 1, alternate, MPI_REPLACE, win);
    MPI_Win_fence(0, win);
    MPI_Get_accumulate((int[]){3, -1}, 1, MPI_INT, whole, 5, MPI_INT, right, 0, 5, MPI_INT, MPI_PROD, win);
    MPI_Win_fence(0, win);
    CHECK(memcmp(strided, (int[]){111, 22, 9, 0}, sizeof strided) == 0);
    CHECK(memcmp(whole, (int[]){5, 0, 6, 0, 9}, sizeof whole) == 0);
    CHECK(memcmp(part, (int[]){15, 0, 6, 0, 9}, sizeof part) == 0);
    MPI_Win_set_errhandler(win, MPI_ERRORS_RETURN);
    EXPECT_ERROR(MPI_ERR_TYPE, MPI_Accumulate(whole, 4, MPI_INT, right, 0, 1, alternate, MPI_SUM, win));
    EXPECT_ERROR(MPI_ERR_TYPE, MPI_Get_accumulate(whole, 1, MPI_INT, strided, 2, MPI_INT, right, 0, 3, MPI_INT, MPI_SUM, win));
    MPI_Win_fence(MPI_MODE_NOSUCCEED, win);
    MPI_Win_free(&win);
    MPI_Type_free(&alternate);
}

static void derived_types(MPI_Win win) {
    MPI_Datatype alternate, scattered;
    MPI_Type_vector(3, 1, 2, MPI_INT, &alternate);
    MPI_Type_create_indexed_block(3, 1, (int[]){7, 1, 4}, MPI_INT, &scattered);
    MPI_Type_commit(&alternate);
    MPI_Type_commit(&scattered);
    int values[5] = {1, -1, 2, -1, 3}, before[5] = {0}, after[3];
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, right, 0, win);
    MPI_Put(values, 1, alternate, right, at(right, 0), 1, scattered, win);
    MPI_Win_flush(right, win);
    MPI_Accumulate(values, 1, alternate, right, at(right, 0), 1, scattered, MPI_SUM, win);
    MPI_Get_accumulate(values, 1, alternate, before, 1, alternate, right, at(right, 0), 1, scattered, MPI_PROD, win);
    MPI_Win_flush(right, win);
    MPI_Request request;
    MPI_Rget(after, 3, MPI_INT, right, at(right, 0), 1, scattered, win, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Win_unlock(right, win);
    MPI_Barrier(MPI_COMM_WORLD);
    CHECK(before[0] == 2 && before[1] == 0 && before[2] == 4 && before[4] == 6);
    CHECK(after[0] == 2 && after[1] == 8 && after[2] == 18);
    CHECK(own[7] == 2 && own[1] == 8 && own[4] == 18 && own[0] == 0);
    MPI_Type_free(&alternate);
    MPI_Type_free(&scattered);
}

/* Writers keep two elements equal, and some hold the lock until the others sleep. */
static void locks(MPI_Win win) {
    for (int round = 0; round < ROUNDS; round++) {
        int pair[2];
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, win);
        MPI_Get(pair, 1, MPI_INT, 0, at(0, 0), 1, MPI_INT, win);
        MPI_Win_flush(0, win);
        pair[0]++;
        MPI_Put(pair, 1, MPI_INT, 0, at(0, 0), 1, MPI_INT, win);
        MPI_Win_flush_local(0, win);
        if (round == 0) usleep(8000);
        MPI_Put(pair, 1, MPI_INT, 0, at(0, 1), 1, MPI_INT, win);
        MPI_Win_unlock(0, win);
        MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, win);
        MPI_Get(pair, 2, MPI_INT, 0, at(0, 0), 2, MPI_INT, win);
        MPI_Win_unlock(0, win);
        CHECK(pair[0] == pair[1]);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    CHECK(rank != 0 || own[0] == ROUNDS * size);
}

static void atomics(MPI_Win win) {
    int one = 1, zero = 0, name = rank + 1, last = -1, found, winners;
    MPI_Win_lock_all(0, win);
    for (int round = 0; round < ROUNDS; round++) {
        MPI_Accumulate(&one, 1, MPI_INT, 0, at(0, 0), 1, MPI_INT, MPI_SUM, win);
        MPI_Fetch_and_op(&one, &found, MPI_INT, 0, at(0, 0), MPI_SUM, win);
        MPI_Win_flush_local_all(win);
        CHECK(found > last);
        last = found;
    }
    MPI_Compare_and_swap(&name, &zero, &found, MPI_INT, 0, at(0, 1), win);
    MPI_Accumulate(&name, 1, MPI_INT, right, at(right, 2), 1, MPI_INT, MPI_REPLACE, win);
    MPI_Win_flush_all(win);
    MPI_Allreduce(&(int){found == 0}, &winners, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    MPI_Fetch_and_op(NULL, &found, MPI_INT, 0, at(0, 0), MPI_NO_OP, win);
    MPI_Win_sync(win);
    MPI_Win_unlock_all(win);
    CHECK(winners == 1 && found == 2 * ROUNDS * size && own[2] == left + 1);
}

static void pairs(MPI_Win win) {
    MPI_Group all, origins, targets;
    MPI_Win_get_group(win, &all);
    MPI_Group_incl(all, 1, &left, &origins);
    MPI_Group_incl(all, 1, &right, &targets);
    for (int round = 1; round <= 4; round++) {
        MPI_Win_post(origins, 0, win);
        MPI_Win_start(targets, 0, win);
        MPI_Put(&round, 1, MPI_INT, right, at(right, 0), 1, MPI_INT, win);
        MPI_Win_complete(win);
        if (round % 2) MPI_Win_wait(win);
        for (int done = round % 2; !done;) MPI_Win_test(win, &done);
        CHECK(own[0] == round);
    }
}

static void errors(MPI_Win win, int flavor) {
    int value[2] = {0};
    MPI_Win_set_errhandler(win, MPI_ERRORS_RETURN);
    EXPECT_ERROR(MPI_ERR_RMA_SYNC, MPI_Put(value, 1, MPI_INT, right, at(right, 0), 1, MPI_INT, win));
    EXPECT_ERROR(MPI_ERR_RMA_SYNC, MPI_Win_unlock(right, win));
    EXPECT_ERROR(MPI_ERR_RMA_SYNC, MPI_Win_unlock_all(win));
    EXPECT_ERROR(MPI_ERR_RMA_SYNC, MPI_Win_flush(right, win));
    EXPECT_ERROR(MPI_ERR_RMA_SYNC, MPI_Win_complete(win));
    EXPECT_ERROR(MPI_ERR_RMA_SYNC, MPI_Win_wait(win));
    EXPECT_ERROR(MPI_ERR_RANK, MPI_Win_lock(MPI_LOCK_SHARED, size, 0, win));
    EXPECT_ERROR(MPI_ERR_LOCKTYPE, MPI_Win_lock(0, right, 0, win));
    EXPECT_ERROR(MPI_ERR_ASSERT, MPI_Win_lock_all(1, win));
    MPI_Win_lock(MPI_LOCK_SHARED, right, MPI_MODE_NOCHECK, win);
    EXPECT_ERROR(MPI_ERR_RMA_SYNC, MPI_Win_lock(MPI_LOCK_SHARED, right, 0, win));
    EXPECT_ERROR(MPI_ERR_RMA_SYNC, MPI_Win_free(&win));
    EXPECT_ERROR(MPI_ERR_RANK, MPI_Get(value, 1, MPI_INT, -7, 0, 1, MPI_INT, win));
    EXPECT_ERROR(MPI_ERR_COUNT, MPI_Get(value, 1, MPI_INT, right, 0, -1, MPI_INT, win));
    EXPECT_ERROR(MPI_ERR_DISP, MPI_Get(value, 1, MPI_INT, right, -1, 1, MPI_INT, win));
    EXPECT_ERROR(MPI_ERR_TYPE, MPI_Get(value, 1, MPI_INT, right, at(right, 0), 2, MPI_INT, win));
    MPI_Aint outside = flavor == MPI_WIN_FLAVOR_DYNAMIC ? 16 : LENGTH;
    EXPECT_ERROR(MPI_ERR_RMA_RANGE, MPI_Get(value, 1, MPI_INT, right, outside, 1, MPI_INT, win));
    EXPECT_ERROR(MPI_ERR_RMA_RANGE, MPI_Fetch_and_op(value, value + 1, MPI_INT, right, outside, MPI_SUM, win));
    if (flavor != MPI_WIN_FLAVOR_DYNAMIC) {
        EXPECT_ERROR(MPI_ERR_RMA_RANGE, MPI_Put(value, 2, MPI_INT, right, LENGTH - 1, 2, MPI_INT, win));
        EXPECT_ERROR(MPI_ERR_RMA_RANGE, MPI_Put(value, 1, MPI_INT, right, 1L << 62, 1, MPI_INT, win));
        EXPECT_ERROR(MPI_ERR_RMA_FLAVOR, MPI_Win_attach(win, value, sizeof value));
    }
    MPI_Win_unlock(right, win);
}

static void exercise(MPI_Win win, int flavor) {
    int *found, is_set;
    MPI_Win_get_attr(win, MPI_WIN_CREATE_FLAVOR, &found, &is_set);
    CHECK(is_set && *found == flavor);
    MPI_Win_get_attr(win, MPI_WIN_BASE, &found, &is_set);
    CHECK(is_set && found == (flavor == MPI_WIN_FLAVOR_DYNAMIC ? NULL : own));
    void (*tests[])(MPI_Win) = {fences, derived_types, locks, atomics, pairs};
    for (int i = 0; i < 5; i++) {
        tests[i](win);
        clear(win);
    }
    errors(win, flavor);
    MPI_Win_free(&win);
    CHECK(win == MPI_WIN_NULL);
}

static void shared(void) {
    MPI_Comm host;
    MPI_Win win;
    int place, count, unit, *first;
    MPI_Aint bytes;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host);
    MPI_Comm_rank(host, &place);
    MPI_Comm_size(host, &count);
    MPI_Win_allocate_shared(sizeof(int), sizeof(int), MPI_INFO_NULL, host, &own, &win);
    *own = place + 1;
    MPI_Win_fence(0, win);
    MPI_Win_shared_query(win, MPI_PROC_NULL, &bytes, &unit, &first);
    CHECK(bytes == sizeof(int) && unit == sizeof(int) && first + place == own);
    for (int i = 0; i < count; i++) CHECK(first[i] == i + 1);
    MPI_Win_free(&win);
    MPI_Comm_free(&host);
}

int main(void) {
    begin();
    MPI_Win win;
    MPI_Aint bytes = LENGTH * sizeof(int);
    step = 1;
    MPI_Win_allocate(bytes, sizeof(int), MPI_INFO_NULL, MPI_COMM_WORLD, &own, &win);
    exercise(win, MPI_WIN_FLAVOR_ALLOCATE);

    own = malloc(bytes);
    MPI_Win_create(own, bytes, sizeof(int), MPI_INFO_NULL, MPI_COMM_WORLD, &win);
    exercise(win, MPI_WIN_FLAVOR_CREATE);
    free(own);

    MPI_Alloc_mem(bytes, MPI_INFO_NULL, &own);
    MPI_Win_create_dynamic(MPI_INFO_NULL, MPI_COMM_WORLD, &win);
    MPI_Win_attach(win, &step, sizeof step);
    MPI_Win_detach(win, &step);
    MPI_Win_attach(win, own, bytes);
    MPI_Allgather(&own, 1, MPI_AINT, starts, 1, MPI_AINT, MPI_COMM_WORLD);
    step = sizeof(int);
    exercise(win, MPI_WIN_FLAVOR_DYNAMIC);
    MPI_Free_mem(own);

    shared();
    initial_values();
    short_origin();

    EXPECT_ERROR(MPI_ERR_WIN, MPI_Win_fence(0, MPI_WIN_NULL));
    EXPECT_ERROR(MPI_ERR_WIN, MPI_Win_fence(0, win));
    EXPECT_ERROR(MPI_ERR_SIZE, MPI_Win_allocate(-1, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &own, &win));
    EXPECT_ERROR(MPI_ERR_DISP, MPI_Win_allocate(8, 0, MPI_INFO_NULL, MPI_COMM_WORLD, &own, &win));
    EXPECT_ERROR(MPI_ERR_NO_MEM, MPI_Win_allocate(rank == 0 ? 1L << 62 : 8, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &own, &win));
    return finish();
}
