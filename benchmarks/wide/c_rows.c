/* The rows that the C interface can express, and the memcpy that every row is compared with. */
#include <icaf.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

/* These are defined, and described, in harness.f90. */
extern struct {
    char operation[17], type[17], layout[17];
    int rank, extents[7], me, images, left, right;
    int64_t bytes, rounds;
    bool last_round;
} row;
bool again(void);
int pattern(int image, int i), wanted_team(void);
void require(bool holds), check_total(int total), no_such_row(void), find_neighbours(void);

enum { NOT_A_NUMBER = -1 };
static const struct element {
    const char *name;
    size_t bytes;
    int number;
} elements[] = {
    {"i1", 1, ICAF_INT8},  {"i2", 2, ICAF_INT16},  {"i4", 4, ICAF_INT32},     {"i8", 8, ICAF_INT64},
    {"r4", 4, ICAF_FLOAT}, {"r8", 8, ICAF_DOUBLE}, {"i16", 16, NOT_A_NUMBER}, {"s13", 13, NOT_A_NUMBER},
    {"type", 24, NOT_A_NUMBER},
};

static bool is(const char *field, const char *word) {
    return strncmp(field, word, strlen(word)) == 0 && field[strlen(word)] == ' ';
}

static void *zeros(size_t bytes) {
    void *memory = calloc(bytes, 1);
    if (!memory) for_rtl_ICAF_ABORT(1);
    return memory;
}

static void fill(char *bytes, size_t count) {
    for (size_t i = 0; i < count; i++) bytes[i] = pattern(row.me, i);
}

static void memcpy_row(void) {
    /* Volatile, so that the compiler makes every call. */
    void *(*volatile copy)(void *, const void *, size_t) = memcpy;
    row.bytes = row.extents[0];
    char *from = memset(zeros(row.bytes), row.me, row.bytes), *to = zeros(row.bytes);
    while (again()) copy(to, from, row.bytes);
    require(memcmp(to, from, row.bytes) == 0);
    free(from);
    free(to);
}

#define TIMED(statement) while (again()) { statement; for_rtl_ICAF_MEMORY_BARRIER(NULL); }

static void transfer_row(size_t size) {
    bool put = is(row.operation, "put"), back = is(row.layout, "back");
    icaf_dimension shape[7];
    size_t n = 1, span = size, start = 0;
    for (int d = 0; d < row.rank; d++) {
        size_t count = row.extents[d], gap = is(row.layout, "step") ? 3 : 1;
        shape[d] = (icaf_dimension){count, n * size, back ? -span : gap * span};
        if (back) start += (count - 1) * span;
        n *= count;
        /* As in Fortran, the array is larger than the section each way, and its first extent is even. */
        span *= d == 0 ? (count * gap / 2 + 1) * 2 : count + 1;
    }
    row.bytes = n * size;
    char *near = zeros(row.bytes), *far;
    icaf_coarray *coarray = for_rtl_ICAF_ALLOC_COINIT(span, (void **)&far, NULL);
    fill(put ? near : far, put ? n * size : span);

    if (is(row.layout, "flat")) {
        if (put) TIMED(for_rtl_ICAF_PUT(coarray, row.right, 0, near, row.bytes, NULL))
        else TIMED(for_rtl_ICAF_GET(coarray, row.right, 0, near, row.bytes, NULL))
    } else if (is(row.layout, "each")) {
        size_t end = row.bytes, k;
        if (put) TIMED(for (k = 0; k < end; k += size) for_rtl_ICAF_PUT(coarray, row.right, k, near + k, size, NULL))
        else TIMED(for (k = 0; k < end; k += size) for_rtl_ICAF_GET(coarray, row.right, k, near + k, size, NULL))
    } else {
        if (put) TIMED(for_rtl_ICAF_ARRAY_PUT(coarray, row.right, start, near, size, shape, row.rank, NULL))
        else TIMED(for_rtl_ICAF_ARRAY_GET(coarray, row.right, start, near, size, shape, row.rank, NULL))
    }
    for_rtl_ICAF_BARRIER(NULL);

    size_t errors = 0, written = 0;
    for (size_t i = 0; i < n; i++) {
        size_t place = start, rest = i;
        for (int d = 0; d < row.rank - 1; rest /= shape[d++].count)
            place += rest % shape[d].count * shape[d].remote_step;
        place += rest * shape[row.rank - 1].remote_step;
        for (size_t at = i * size; at < (i + 1) * size; at++, place++)
            errors += put ? far[place] != pattern(row.left, at) : near[at] != pattern(row.right, place);
    }
    for (size_t at = 0; put && at < span; at++) written += far[at] != 0;
    require(errors == 0 && (!put || written == n * size));
    for_rtl_ICAF_CO_DESTROY(coarray, NULL);
    free(near);
}

static void store(const struct element *element, void *array, size_t i, int value) {
    switch (element->number) {
    case ICAF_INT8: ((int8_t *)array)[i] = value; break;
    case ICAF_INT16: ((int16_t *)array)[i] = value; break;
    case ICAF_INT32: ((int32_t *)array)[i] = value; break;
    case ICAF_INT64: ((int64_t *)array)[i] = value; break;
    case ICAF_FLOAT: ((float *)array)[i] = value; break;
    case ICAF_DOUBLE: ((double *)array)[i] = value; break;
    default: memset((char *)array + i * element->bytes, value, element->bytes);
    }
}

static void add_doubles(void *out, const void *left, const void *right, size_t count) {
    for (size_t i = 0; i < count; i++) ((double *)out)[i] = ((const double *)left)[i] + ((const double *)right)[i];
}

static void collective_row(const struct element *element) {
    bool broadcast = is(row.operation, "co_broadcast"), reduce = is(row.operation, "co_reduce");
    if (reduce ? element->number != ICAF_DOUBLE : !broadcast && element->number == NOT_A_NUMBER) {
        no_such_row();
        return;
    }
    int team = wanted_team();
    if (team) for_rtl_ICAF_CHECK_AND_SWITCH_TEAM(for_rtl_ICAF_FORM_AND_PROCESS_TEAM(team, 0, NULL), NULL);
    find_neighbours();
    icaf_reduction how = is(row.operation, "co_min") ? ICAF_MIN : is(row.operation, "co_max") ? ICAF_MAX : ICAF_SUM;
    int n = row.extents[0], root = row.images, result_image = strstr(row.layout, "root") ? root : 0;
    row.bytes = n * element->bytes;
    void *x = zeros(row.bytes), *wanted = zeros(row.bytes);
    for (int i = 0; i < n; i++) store(element, x, i, broadcast || how != ICAF_SUM ? pattern(row.me, i) : 0);

    while (again()) {
        for (int i = 0; row.last_round && i < n; i++) store(element, x, i, pattern(row.me, i));
        if (broadcast) for_rtl_ICAF_BROADCAST_DESCR(x, row.bytes, root, NULL);
        else if (reduce) for_rtl_ICAF_USER_DEFINED_COREDUCE(x, n, element->bytes, add_doubles, result_image, NULL);
        else for_rtl_ICAF_BROADCAST_OP_DESCR(x, n, element->number, how, result_image, NULL);
    }

    for (int i = 0; i < n; i++) {
        int result = pattern(root, i);
        for (int image = 1; !broadcast && image < root; image++) {
            int item = pattern(image, i);
            if (how == ICAF_SUM) result += item;
            else if (how == ICAF_MIN ? item < result : item > result) result = item;
        }
        store(element, wanted, i, result);
    }
    if (!result_image || row.me == root) require(memcmp(x, wanted, row.bytes) == 0);
    if (team) for_rtl_ICAF_END_TEAM(NULL);
    free(x);
    free(wanted);
}

static bool named(const char *operation, const char *layout) {
    return is(row.operation, operation) && is(row.layout, layout);
}

static void increment(icaf_coarray *tally) {
    int count;
    for_rtl_ICAF_GET(tally, 1, 0, &count, sizeof count, NULL);
    count++;
    for_rtl_ICAF_PUT(tally, 1, 0, &count, sizeof count, NULL);
}

/* A statement that must carry a put to the right-hand neighbour. */
#define ORDERING(statement)                                                                  \
    do {                                                                                     \
        while (again()) {                                                                    \
            if (row.last_round) for_rtl_ICAF_PUT(tally, row.right, 0, &row.me, sizeof(int), NULL); \
            statement;                                                                       \
        }                                                                                    \
        require(*mine == row.left);                                                          \
    } while (0)

/* A statement that adds one on image 1. */
#define COUNTING(statement)            \
    do {                               \
        while (again()) { statement; } \
        for_rtl_ICAF_BARRIER(NULL);    \
        check_total(*mine);            \
    } while (0)

static void synchronization_row(void) {
    int *mine, neighbours[] = {row.left, row.right}, seen = 0, guess;
    void *unused;
    icaf_coarray *tally = for_rtl_ICAF_ALLOC_COINIT(sizeof *mine, (void **)&mine, NULL);
    icaf_coarray *variable = for_rtl_ICAF_ALLOC_COINIT(ICAF_VARIABLE_BYTES, &unused, NULL);
    if (named("sync", "all")) {
        ORDERING(for_rtl_ICAF_BARRIER(NULL));
    } else if (named("sync", "star")) {
        ORDERING(for_rtl_ICAF_BARRIER_IMGS_STAR(NULL));
    } else if (named("sync", "ring")) {
        ORDERING(for_rtl_ICAF_BARRIER_IMGS(neighbours, row.left == row.right ? 1 : 2, NULL));
    } else if (named("event", "ring")) {
        ORDERING(for_rtl_ICAF_POST_EVENT(variable, row.right, 0, NULL); for_rtl_ICAF_WAIT_EVENT(variable, 0, 1, NULL));
    } else if (named("event", "gather")) {
        while (again()) {
            for_rtl_ICAF_POST_EVENT(variable, 1, 0, NULL);
            if (row.me == 1) for_rtl_ICAF_WAIT_EVENT(variable, 0, row.images, NULL);
        }
        for_rtl_ICAF_BARRIER(NULL);
        require(for_rtl_ICAF_QUERY_EVENT(variable, 0, NULL) == 0);
    } else if (named("lock", "count")) {
        COUNTING(for_rtl_ICAF_LOCK(variable, 1, 0, NULL, NULL); increment(tally);
                 for_rtl_ICAF_UNLOCK(variable, 1, 0, NULL));
    } else if (named("critical", "count")) {
        COUNTING(for_rtl_ICAF_CRITICAL(variable, NULL); increment(tally); for_rtl_ICAF_ENDCRITICAL(variable, NULL));
    } else if (named("atomic", "fetch")) {
        COUNTING(for_rtl_ICAF_ATOMIC(tally, 1, 0, ICAF_ADD, 1, NULL));
    } else if (named("atomic", "cas")) {
        COUNTING(do {
            guess = seen;
            seen = for_rtl_ICAF_ATOMIC_CAS(tally, 1, 0, guess, guess + 1, NULL);
        } while (seen != guess); seen++);
    } else {
        no_such_row();
    }
    for_rtl_ICAF_CO_DESTROY(variable, NULL);
    for_rtl_ICAF_CO_DESTROY(tally, NULL);
}

void c_row(void) {
    const struct element *element = NULL;
    for (size_t i = 0; i < sizeof elements / sizeof *elements; i++)
        if (is(row.type, elements[i].name)) element = &elements[i];
    for_rtl_ICAF_INIT(ICAF_INTERFACE);
    if (row.rank == 0) synchronization_row();
    else if (is(row.operation, "memcpy")) memcpy_row();
    else if (!element || is(row.layout, "pick") || is(row.operation, "copy")) no_such_row();
    else if (is(row.operation, "put") || is(row.operation, "get")) transfer_row(element->bytes);
    else if (strncmp(row.operation, "co_", 3) == 0 && !is(row.layout, "step")) collective_row(element);
    else no_such_row();
}
