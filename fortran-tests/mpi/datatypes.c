/* Derived datatypes, packing and reduction operations. */
#include <complex.h>
#include <stddef.h>

#include "check.h"

struct record {
    char tag;
    double value;
    short marks[3];
};

static int numbers[64];

static void check_shape(MPI_Datatype type, int bytes, MPI_Aint lower, MPI_Aint extent) {
    int found;
    MPI_Aint bounds[2];
    MPI_Type_size(type, &found);
    MPI_Type_get_extent(type, bounds, bounds + 1);
    CHECK(found == bytes && bounds[0] == lower && bounds[1] == extent);
}

/* One item of the type picks these of `numbers`. Frees the type. */
static void check_picks(MPI_Datatype type, int count, const int *wanted) {
    int got[64], back[64] = {0}, position = 0, found;
    MPI_Status status;
    MPI_Type_commit(&type);
    MPI_Sendrecv(numbers, 1, type, right, 0, got, 64, MPI_INT, left, 0, MPI_COMM_WORLD, &status);
    MPI_Get_count(&status, MPI_INT, &found);
    CHECK(found == count && !memcmp(got, wanted, count * sizeof(int)));
    MPI_Pack(numbers, 1, type, got, sizeof got, &position, MPI_COMM_WORLD);
    MPI_Pack_size(1, type, MPI_COMM_WORLD, &found);
    CHECK(position == found && found == 4 * count);
    position = 0;
    MPI_Unpack(got, found, &position, back, 1, type, MPI_COMM_WORLD);
    for (int i = 0; i < count; i++) back[wanted[i]] -= wanted[i];
    for (int i = 0; i < 64; i++) CHECK(back[i] == 0);
    MPI_Type_free(&type);
    CHECK(type == MPI_DATATYPE_NULL);
}

static void constructors(void) {
    MPI_Datatype type, inner;
    MPI_Type_contiguous(3, MPI_INT, &type);
    check_picks(type, 3, (int[]){0, 1, 2});
    MPI_Type_vector(2, 2, 5, MPI_INT, &type);
    check_shape(type, 16, 0, 28);
    check_picks(type, 4, (int[]){0, 1, 5, 6});
    MPI_Type_create_hvector(3, 1, 8, MPI_INT, &type);
    check_picks(type, 3, (int[]){0, 2, 4});
    MPI_Type_indexed(3, (int[]){2, 0, 1}, (int[]){7, 50, 3}, MPI_INT, &type);
    check_shape(type, 12, 12, 24);
    check_picks(type, 3, (int[]){7, 8, 3});
    MPI_Type_create_hindexed(2, (int[]){1, 2}, (MPI_Aint[]){4, 40}, MPI_INT, &type);
    check_picks(type, 3, (int[]){1, 10, 11});
    MPI_Type_create_indexed_block(2, 2, (int[]){9, 1}, MPI_INT, &type);
    check_picks(type, 4, (int[]){9, 10, 1, 2});
    MPI_Type_create_hindexed_block(1, 2, (MPI_Aint[]){8}, MPI_INT, &type);
    check_picks(type, 2, (int[]){2, 3});
    MPI_Type_create_subarray(2, (int[]){4, 6}, (int[]){2, 2}, (int[]){1, 3}, MPI_ORDER_C, MPI_INT, &type);
    check_shape(type, 16, 0, 96);
    check_picks(type, 4, (int[]){9, 10, 15, 16});
    MPI_Type_create_subarray(2, (int[]){4, 6}, (int[]){2, 2}, (int[]){1, 3}, MPI_ORDER_FORTRAN, MPI_INT, &inner);
    MPI_Type_dup(inner, &type);
    MPI_Type_free(&inner);
    check_picks(type, 4, (int[]){13, 14, 17, 18});

    MPI_Type_create_resized(MPI_INT, -4, 12, &inner);
    MPI_Type_vector(2, 2, 3, inner, &type);
    MPI_Type_free(&inner);
    MPI_Aint lower, extent, addresses[2];
    MPI_Type_get_true_extent(type, &lower, &extent);
    CHECK(lower == 0 && extent == 52);
    int counts[3], combiner, arguments[3];
    MPI_Type_get_envelope(type, counts, counts + 1, counts + 2, &combiner);
    CHECK(combiner == MPI_COMBINER_VECTOR && counts[0] == 3 && counts[1] == 0 && counts[2] == 1);
    MPI_Type_get_contents(type, 3, 0, 1, arguments, NULL, &inner);
    CHECK(arguments[0] == 2 && arguments[2] == 3);
    check_picks(type, 4, (int[]){0, 3, 9, 12});
    MPI_Type_get_contents(inner, 0, 2, 1, NULL, addresses, &type);
    CHECK(type == MPI_INT && addresses[0] == -4 && addresses[1] == 12);
    MPI_Type_free(&inner);
}

static void predefined(void) {
#define SCALAR(name, type) check_shape(MPI_##name, sizeof(type), 0, sizeof(type))
#define PAIR(name, type) check_shape(MPI_##name, sizeof(type) + 4, 0, sizeof(struct { type value; int index; }))
    SCALAR(CHAR, char), SCALAR(WCHAR, wchar_t), SCALAR(LONG_DOUBLE, long double), SCALAR(C_BOOL, _Bool);
    SCALAR(AINT, MPI_Aint), SCALAR(UINT16_T, short), SCALAR(C_LONG_DOUBLE_COMPLEX, long double complex);
    SCALAR(LOGICAL, int), SCALAR(DOUBLE_COMPLEX, double complex), SCALAR(2DOUBLE_PRECISION, double[2]);
    PAIR(SHORT_INT, short), PAIR(2INT, int), PAIR(LONG_INT, long), PAIR(FLOAT_INT, float);
    PAIR(DOUBLE_INT, double), PAIR(LONG_DOUBLE_INT, long double);
    MPI_Datatype type;
    MPI_Type_match_size(MPI_TYPECLASS_COMPLEX, 16, &type);
    CHECK(type == MPI_COMPLEX16);
}

/* It does not commute: the tag is the left one, and the marks are the right ones. */
static void merge(void *from, void *into, int *count, MPI_Datatype *type) {
    struct record *a = from, *b = into;
    check_shape(*type, 15, 0, sizeof *a);
    for (int i = 0; i < *count; i++) b[i].tag = a[i].tag, b[i].value += a[i].value;
}

static void structures(void) {
    MPI_Datatype type, members[] = {MPI_CHAR, MPI_DOUBLE, MPI_SHORT};
    MPI_Aint places[] = {0, offsetof(struct record, value), offsetof(struct record, marks)}, base;
    MPI_Type_create_struct(3, (int[]){1, 1, 3}, places, members, &type);
    MPI_Type_commit(&type);
    struct record own[2] = {{rank, 1, {rank, 2, 3}}, {rank + 1, 2, {4, 5, rank}}}, got[2];
    MPI_Op op;
    int found;
    MPI_Op_create(merge, 0, &op);
    MPI_Op_commutative(op, &found);
    MPI_Allreduce(own, got, 2, type, op, MPI_COMM_WORLD);
    CHECK(!found && got[0].tag == 0 && got[1].tag == 1 && got[1].value == 2 * size && got[1].marks[2] == size - 1);
    MPI_Op_free(&op);
    EXPECT_ERROR(MPI_ERR_OP, MPI_Reduce_local(own, got, 1, type, MPI_SUM));

    MPI_Datatype absolute;
    MPI_Status status;
    MPI_Get_address(own, &base);
    for (int i = 0; i < 3; i++) places[i] = MPI_Aint_add(base, places[i]);
    CHECK(MPI_Aint_diff(places[1], base) == 8);
    MPI_Type_create_struct(3, (int[]){1, 1, 1}, places, members, &absolute);
    MPI_Type_commit(&absolute);
    got[0].marks[1] = -1;
    MPI_Sendrecv(MPI_BOTTOM, 1, absolute, right, 0, got, 2, type, left, 0, MPI_COMM_WORLD, &status);
    CHECK(got[0].tag == left && got[0].marks[0] == left && got[0].marks[1] == -1);
    MPI_Get_count(&status, type, &found);
    CHECK(found == MPI_UNDEFINED);
    MPI_Get_elements(&status, type, &found);
    CHECK(found == 3);
}

#define COMBINES(type, name, op, a, b, wanted)                 \
    do {                                                       \
        type from[] = {a, b}, into[] = {b, a};                 \
        MPI_Reduce_local(from, into, 2, MPI_##name, MPI_##op); \
        CHECK(into[0] == (wanted) && into[1] == (wanted));     \
    } while (0)

#define LOCATES(type, name)                                                                               \
    do {                                                                                                  \
        struct { type value; int index; } own[] = {{-rank, rank}, {5, size - rank}}, got[2];              \
        MPI_Allreduce(own, got, 2, MPI_##name, MPI_MINLOC, MPI_COMM_WORLD);                               \
        CHECK(got[0].value == 1 - size && got[0].index == size - 1 && got[1].index == 1);                 \
        MPI_Allreduce(own, got, 2, MPI_##name, MPI_MAXLOC, MPI_COMM_WORLD);                               \
        CHECK(got[0].value == 0 && got[0].index == 0 && got[1].value == 5 && got[1].index == 1);          \
    } while (0)

static void operations(void) {
    COMBINES(int, INT, MIN, -3, 2, -3);
    COMBINES(unsigned, UNSIGNED, MAX, -3, 2, -3u);
    COMBINES(short, SHORT, PROD, -3, 2, -6);
    COMBINES(long, LONG, LAND, 4, 2, 1);
    COMBINES(int, LOGICAL, LOR, 0, 1, 1);
    COMBINES(char, SIGNED_CHAR, LXOR, 4, 2, 0);
    COMBINES(char, BYTE, BAND, 6, 3, 2);
    COMBINES(int, INTEGER, BOR, 6, 3, 7);
    COMBINES(long, INTEGER8, BXOR, 6, 3, 5);
    COMBINES(float, REAL, PROD, 1.5, 3, 4.5);
    COMBINES(long double, LONG_DOUBLE, PROD, 1.5, 3, 4.5);
    COMBINES(float complex, COMPLEX, SUM, 1 + 2 * I, 3 + 4 * I, 4 + 6 * I);
    COMBINES(double complex, DOUBLE_COMPLEX, PROD, 1 + 2 * I, 3 + 4 * I, -5 + 10 * I);
    COMBINES(long double complex, C_LONG_DOUBLE_COMPLEX, PROD, 1 + 2 * I, 3 + 4 * I, -5 + 10 * I);
    LOCATES(short, SHORT_INT);
    LOCATES(int, 2INT);
    LOCATES(double, DOUBLE_INT);
    LOCATES(long double, LONG_DOUBLE_INT);
}

static void mistakes(void) {
    MPI_Datatype type = MPI_INT, freed;
    int room[4], position = 0;
    EXPECT_ERROR(MPI_ERR_TYPE, MPI_Type_free(&type));
    EXPECT_ERROR(MPI_ERR_TYPE, MPI_Type_size(MPI_DATATYPE_NULL, room));
    EXPECT_ERROR(MPI_ERR_TYPE, MPI_Type_size((MPI_Datatype)MPI_COMM_WORLD, room));
    EXPECT_ERROR(MPI_ERR_COUNT, MPI_Type_vector(-1, 1, 1, MPI_INT, &type));
    EXPECT_ERROR(MPI_ERR_ARG, MPI_Type_create_hvector(1 << 30, 1, 1L << 60, MPI_INT, &type));
    EXPECT_ERROR(MPI_ERR_ARG,
                 MPI_Type_create_subarray(1, (int[]){4}, (int[]){2}, (int[]){3}, MPI_ORDER_C, MPI_INT, &type));
    EXPECT_ERROR(MPI_ERR_TRUNCATE, MPI_Pack(numbers, 5, MPI_INT, room, sizeof room, &position, MPI_COMM_WORLD));
    EXPECT_ERROR(MPI_ERR_BUFFER, MPI_Pack(NULL, 1, MPI_INT, room, sizeof room, &position, MPI_COMM_WORLD));
    EXPECT_ERROR(MPI_ERR_OP, MPI_Reduce_local(numbers, room, 1, MPI_FLOAT, MPI_BAND));
    EXPECT_ERROR(MPI_ERR_OP, MPI_Reduce_local(numbers, room, 1, MPI_INT, MPI_OP_NULL));
    MPI_Type_contiguous(2, MPI_INT, &type);
    EXPECT_ERROR(MPI_ERR_TYPE, MPI_Pack(numbers, 1, type, room, sizeof room, &position, MPI_COMM_WORLD));
    freed = type;
    MPI_Type_free(&type);
    EXPECT_ERROR(MPI_ERR_TYPE, MPI_Type_commit(&freed));
}

int main(void) {
    begin();
    for (int i = 0; i < 64; i++) numbers[i] = i;
    constructors();
    predefined();
    structures();
    operations();
    mistakes();
    return finish();
}
