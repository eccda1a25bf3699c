/* Uses every function of icaf.h. With an argument, it ends in the way that this names. */
#include <icaf.h>
#include <stdio.h>
#include <string.h>

#define CHECK(condition) ((condition) ? (void)0 : (fprintf(stderr, "line %d\n", __LINE__), for_rtl_ICAF_ABORT(99)))

static int me, n, left, right, stat;

static void keep_left(void *out, const void *first, const void *second, size_t count) {
    (void)second;
    memmove(out, first, count * sizeof(int));
}

static void transfers(void) {
    int *grid, row[4] = {me, 2 * me, 3 * me, 4 * me}, got[4];
    icaf_coarray *coarray = for_rtl_ICAF_ALLOC_COINIT(16 * sizeof(int), (void **)&grid, &stat);
    CHECK(stat == 0 && grid[15] == 0);
    icaf_dimension column = {4, sizeof(int), 4 * sizeof(int)}, upwards = {4, sizeof(int), -4 * (int)sizeof(int)};
    for_rtl_ICAF_ARRAY_PUT(coarray, right, 0, row, sizeof(int), &column, 1, NULL);
    for_rtl_ICAF_PUT(coarray, right, sizeof(int), row, 2 * sizeof(int), NULL);
    for_rtl_ICAF_BARRIER(NULL);
    CHECK(grid[2] == 2 * left && grid[3] == 0 && grid[12] == 4 * left);
    for_rtl_ICAF_ARRAY_GET(coarray, right, 12 * sizeof(int), got, sizeof(int), &upwards, 1, NULL);
    CHECK(got[0] == 4 * me && got[3] == me);
    for_rtl_ICAF_GET(coarray, right, 4 * sizeof(int), got, sizeof(int), NULL);
    CHECK(got[0] == 2 * me);
    for_rtl_ICAF_GET(coarray, right, 15 * sizeof(int), got, 2 * sizeof(int), &stat);
    CHECK(stat > 0);
    for_rtl_ICAF_PUT(coarray, n + 1, 0, got, sizeof(int), &stat);
    CHECK(stat > 0);
    for_rtl_ICAF_CO_DESTROY(coarray, NULL);
    CHECK(for_rtl_ICAF_ALLOC_COINIT(SIZE_MAX / 2, NULL, &stat) == NULL && stat > 0);
}

static void add_one(icaf_coarray *counts, size_t offset) {
    int value;
    for_rtl_ICAF_GET(counts, 1, offset, &value, sizeof value, NULL);
    value++;
    for_rtl_ICAF_PUT(counts, 1, offset, &value, sizeof value, NULL);
}

static void variables(void) {
    int *count, acquired;
    icaf_coarray *counts = for_rtl_ICAF_ALLOC_COINIT(4 * sizeof(int), (void **)&count, NULL);
    icaf_coarray *locks = for_rtl_ICAF_ALLOC_COINIT(2 * ICAF_VARIABLE_BYTES, NULL, NULL);
    icaf_coarray *construct = for_rtl_ICAF_ALLOC_COINIT(ICAF_VARIABLE_BYTES, NULL, NULL);
    icaf_coarray *events = for_rtl_ICAF_ALLOC_COINIT(ICAF_VARIABLE_BYTES, NULL, NULL);
    for (int round = 0; round < 20; round++) {
        for_rtl_ICAF_CRITICAL(construct, NULL);
        add_one(counts, 0);
        for_rtl_ICAF_ENDCRITICAL(construct, NULL);
        for_rtl_ICAF_LOCK(locks, n, 1, NULL, NULL);
        add_one(counts, 4);
        for_rtl_ICAF_UNLOCK(locks, n, 1, NULL);
        for_rtl_ICAF_ATOMIC(counts, 1, 8, ICAF_ADD, 1, NULL);
    }
    for_rtl_ICAF_POST_EVENT(events, 1, 0, NULL);
    if (me == 1) {
        for_rtl_ICAF_WAIT_EVENT(events, 0, n, NULL);
        CHECK(count[0] == 20 * n && count[1] == 20 * n && count[2] == 20 * n);
    }
    CHECK(for_rtl_ICAF_QUERY_EVENT(events, 0, NULL) == 0);
    CHECK(for_rtl_ICAF_ATOMIC_CAS(counts, right, 12, 0, me, NULL) == 0);
    CHECK(for_rtl_ICAF_ATOMIC(counts, right, 12, ICAF_REF, 0, NULL) == me);
    for_rtl_ICAF_LOCK(locks, right, 0, &acquired, NULL);
    for_rtl_ICAF_LOCK(locks, right, 0, NULL, &stat);
    CHECK(acquired && stat == ICAF_STAT_LOCKED);
    for_rtl_ICAF_MEMORY_BARRIER(NULL);
    for_rtl_ICAF_BARRIER_IMGS_STAR(NULL);
    CHECK(count[3] == left);
}

static void collectives_and_teams(void) {
    double sum[2] = {me, 1};
    int first = me, last = me;
    for_rtl_ICAF_BROADCAST_OP_DESCR(sum, 2, ICAF_DOUBLE, ICAF_SUM, 0, NULL);
    CHECK(sum[0] == n * (n + 1) / 2 && sum[1] == n);
    icaf_team *reversed = for_rtl_ICAF_FORM_AND_PROCESS_TEAM(7, n + 1 - me, NULL);
    for_rtl_ICAF_BARRIER_TEAM(reversed, NULL);
    for_rtl_ICAF_CHECK_AND_SWITCH_TEAM(reversed, NULL);
    CHECK(for_rtl_ICAF_GET_TEAM() == reversed && for_rtl_ICAF_TEAM_NUMBER(NULL) == 7);
    CHECK(for_rtl_ICAF_THIS_IMAGE() == n + 1 - me && for_rtl_ICAF_THIS_IMAGE_TEAM(for_rtl_ICAF_INITIAL_TEAM()) == me);
    for_rtl_ICAF_USER_DEFINED_COREDUCE(&first, 1, sizeof first, keep_left, 0, NULL);
    for_rtl_ICAF_BROADCAST_DESCR(&last, sizeof last, n, NULL);
    CHECK(first == n && last == 1);
    for_rtl_ICAF_END_TEAM(NULL);
}

/* Image 2 fails and image 3 stops. */
static void departures(void) {
    int images[64], second = 2, third = 3;
    if (me == 2) for_rtl_ICAF_FAIL_IMAGE();
    if (me != 1) return;
    for_rtl_ICAF_BARRIER_IMGS(&second, 1, &stat);
    CHECK(stat == ICAF_STAT_FAILED_IMAGE && for_rtl_ICAF_FAILED_IMAGES(images, NULL) == 1 && images[0] == 2);
    for_rtl_ICAF_BARRIER_IMGS(&third, 1, &stat);
    CHECK(for_rtl_ICAF_IMAGE_STATUS(3, NULL) == ICAF_STAT_STOPPED_IMAGE);
    CHECK(for_rtl_ICAF_STOPPED_IMAGES(images, NULL) >= 1 && images[0] == 3);
}

int main(int argc, char **argv) {
    const char *ending = argc > 1 ? argv[1] : "";
    /* As another runtime would call it. */
    for_rtl_ICAF_INIT(strcmp(ending, "foreign") ? ICAF_INTERFACE : (uintptr_t)&argc);
    me = for_rtl_ICAF_THIS_IMAGE();
    n = for_rtl_ICAF_NUM_IMAGES_TEAM(NULL);
    left = (me + n - 2) % n + 1;
    right = me % n + 1;
    if (!strcmp(ending, "abort") && me == n) for_rtl_ICAF_ABORT(5);
    transfers();
    variables();
    collectives_and_teams();
    if (n >= 3) departures();
    if (me == 1) puts("ok");
    for_rtl_ICAF_FINALIZE();
    return 0;
}
