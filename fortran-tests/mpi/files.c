/* Files: views, the three kinds of position, and errors. */
#include <unistd.h>

#include "check.h"

#define OK(call) CHECK((call) == MPI_SUCCESS)
#define SCRATCH (MPI_MODE_CREATE | MPI_MODE_EXCL | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE)

static char path[4096];

static MPI_File open_as(MPI_Comm comm, int mode) {
    MPI_File file;
    OK(MPI_File_open(comm, path, mode, MPI_INFO_NULL, &file));
    return file;
}

static void view(MPI_File file, MPI_Offset displacement, MPI_Datatype type) {
    OK(MPI_File_set_view(file, displacement, MPI_INT, type, "native", MPI_INFO_NULL));
}

static MPI_Offset ask(int (*question)(MPI_File, MPI_Offset *), MPI_File file) {
    MPI_Offset answer;
    OK(question(file, &answer));
    return answer;
}

static int integers(MPI_Status *status) {
    int count;
    MPI_Get_count(status, MPI_INT, &count);
    return count;
}

/* Picks `count` of every `period` integers. */
static MPI_Datatype picking(int count, const int *offsets, int period) {
    MPI_Datatype blocks, type;
    MPI_Type_create_indexed_block(count, 1, offsets, MPI_INT, &blocks);
    MPI_Type_create_resized(blocks, 0, period * sizeof(int), &type);
    MPI_Type_free(&blocks);
    MPI_Type_commit(&type);
    return type;
}

static void a_rank_without_data_joins_a_collective_write(MPI_Comm three) {
    const int offsets[2][3] = {{0, 4, 5}, {1, 2, 3}};
    int count = rank < 2 ? 3 : 0, period, bytes, values[3], all[13];
    MPI_Allreduce(&count, &period, 1, MPI_INT, MPI_SUM, three);
    MPI_Datatype type = picking(count, count ? offsets[rank] : NULL, period);
    MPI_Aint lower, extent;
    MPI_Type_size(type, &bytes);
    MPI_Type_get_extent(type, &lower, &extent);
    CHECK(bytes == 4 * count && extent == 24);
    MPI_File file = open_as(three, MPI_MODE_CREATE | MPI_MODE_WRONLY);
    view(file, 0, type);
    for (int round = 0; round < 2; round++) {
        for (int i = 0; i < count; i++) values[i] = 100 + round * period + offsets[rank][i];
        OK(MPI_File_write_all(file, count ? values : NULL, count, MPI_INT, MPI_STATUS_IGNORE));
        CHECK(ask(MPI_File_get_position, file) == (round + 1) * count);
        CHECK(ask(MPI_File_get_position_shared, file) == 0);
    }
    OK(MPI_File_close(&file));
    MPI_Type_free(&type);
    if (rank != 0) return;
    FILE *written = fopen(path, "rb");
    CHECK(fread(all, sizeof(int), 13, written) == 12);
    for (int i = 0; i < 12; i++) CHECK(all[i] == 100 + i);
    fclose(written);
    OK(MPI_File_delete(path, MPI_INFO_NULL));
}

static void views_interleave(void) {
    MPI_File file = open_as(MPI_COMM_WORLD, SCRATCH);
    MPI_Datatype own = picking(1, &rank, size), evens = picking(1, (int[]){0}, 2), types[2];
    MPI_Status status;
    MPI_Offset offset;
    int values[8], got[8] = {0};
    for (int i = 0; i < 8; i++) values[i] = i / 2 * size + rank;
    view(file, 16, own);
    OK(MPI_File_write_at_all(file, 0, values, 4, evens, &status));
    CHECK(integers(&status) == 4 && ask(MPI_File_get_position, file) == 0);
    OK(MPI_File_sync(file));
    CHECK(ask(MPI_File_get_size, file) == 16 + 16 * size);
    OK(MPI_File_get_byte_offset(file, 2, &offset));
    CHECK(offset == 16 + 4 * (2 * size + rank));
    OK(MPI_File_seek(file, -1, MPI_SEEK_END));
    OK(MPI_File_seek(file, -1, MPI_SEEK_CUR));
    OK(MPI_File_read(file, got, 4, evens, &status));
    CHECK(integers(&status) == 2 && got[0] == values[4] && got[1] == 0 && got[2] == values[6] && got[4] == 0);
    CHECK(ask(MPI_File_get_position, file) == 4);

    char name[MPI_MAX_DATAREP_STRING];
    MPI_Aint extent;
    MPI_Type_free(&own);
    OK(MPI_File_get_view(file, &offset, types, types + 1, name));
    OK(MPI_File_get_type_extent(file, types[1], &extent));
    CHECK(offset == 16 && types[0] == MPI_INT && extent == 4 * size && !strcmp(name, "native"));
    view(file, 16, MPI_INT);
    OK(MPI_File_read_at_all_begin(file, right, got, 2, MPI_INT));
    OK(MPI_File_read_at_all_end(file, got, &status));
    CHECK(integers(&status) == 2 && got[0] == right && got[1] == right + 1);
    MPI_Request request;
    OK(MPI_File_iread(file, got, 3, MPI_INT, &request));
    MPI_Wait(&request, &status);
    CHECK(integers(&status) == 3 && got[2] == 2 && ask(MPI_File_get_position, file) == 3);

    OK(MPI_File_set_size(file, 5));
    OK(MPI_File_preallocate(file, 3));
    CHECK(ask(MPI_File_get_size, file) == 5);
    OK(MPI_File_preallocate(file, 100));
    CHECK(ask(MPI_File_get_size, file) == 100);
    OK(MPI_File_close(&file));
    CHECK(file == MPI_FILE_NULL);
}

static void scattered_memory_is_staged_in_pieces(void) {
    enum { COUNT = 1200000 };
    int *values = calloc(2 * COUNT, sizeof(int));
    MPI_Datatype evens = picking(1, (int[]){0}, 2);
    MPI_File file = open_as(MPI_COMM_SELF, SCRATCH);
    for (int i = 0; i < COUNT; i++) values[2 * i] = i;
    OK(MPI_File_write(file, values, COUNT, evens, MPI_STATUS_IGNORE));
    OK(MPI_File_read_at(file, 0, values + 1, COUNT, evens, MPI_STATUS_IGNORE));
    for (int i = 0; i < 2 * COUNT; i++) CHECK(values[i] == i / 2);
    OK(MPI_File_close(&file));
    free(values);
}

static void the_shared_pointer_gives_each_place_once(void) {
    MPI_File file = open_as(MPI_COMM_WORLD, SCRATCH);
    int got, sum = 0, is_atomic;
    view(file, 0, MPI_INT);
    OK(MPI_File_set_atomicity(file, 1));
    OK(MPI_File_get_atomicity(file, &is_atomic));
    for (int i = 0; i < 20; i++) OK(MPI_File_write_shared(file, &rank, 1, MPI_INT, MPI_STATUS_IGNORE));
    OK(MPI_File_write_ordered(file, &rank, 1, MPI_INT, MPI_STATUS_IGNORE));
    CHECK(is_atomic && ask(MPI_File_get_position_shared, file) == 21 * size);
    OK(MPI_File_seek_shared(file, 0, MPI_SEEK_SET));
    for (int i = 0; i < 20; i++) {
        OK(MPI_File_read_shared(file, &got, 1, MPI_INT, MPI_STATUS_IGNORE));
        sum += got;
    }
    OK(MPI_File_read_ordered(file, &got, 1, MPI_INT, MPI_STATUS_IGNORE));
    MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    CHECK(got == rank && sum == 10 * size * (size - 1));

    MPI_File second = open_as(MPI_COMM_WORLD, MPI_MODE_WRONLY | MPI_MODE_APPEND);
    CHECK(ask(MPI_File_get_position, second) == 84 * size && ask(MPI_File_get_position_shared, second) == 84 * size);
    EXPECT_ERROR(MPI_ERR_ACCESS, MPI_File_read(second, &got, 1, MPI_INT, MPI_STATUS_IGNORE));
    OK(MPI_File_close(&second));
    OK(MPI_File_seek_shared(file, 1L << 40, MPI_SEEK_CUR));
    CHECK(ask(MPI_File_get_position_shared, file) == (1L << 40) + 21 * size);
    OK(MPI_File_close(&file));
}

static MPI_File blamed;

static void blame(MPI_File *file, int *code, ...) {
    blamed = *code == MPI_SUCCESS ? MPI_FILE_NULL : *file;
}

static void mistakes(void) {
    MPI_File file, other;
    MPI_Offset offset;
    int mode;
    EXPECT_ERROR(MPI_ERR_NO_SUCH_FILE, MPI_File_open(MPI_COMM_WORLD, path, MPI_MODE_RDONLY, MPI_INFO_NULL, &file));
    EXPECT_ERROR(MPI_ERR_AMODE, MPI_File_open(MPI_COMM_WORLD, path, MPI_MODE_CREATE, MPI_INFO_NULL, &file));
    EXPECT_ERROR(MPI_ERR_FILE, MPI_File_get_size(MPI_FILE_NULL, &offset));
    EXPECT_ERROR(MPI_ERR_FILE, MPI_File_get_size((MPI_File)&offset, &offset));
    file = open_as(MPI_COMM_WORLD, SCRATCH);
    EXPECT_ERROR(MPI_ERR_FILE_EXISTS, MPI_File_open(MPI_COMM_WORLD, path, SCRATCH, MPI_INFO_NULL, &other));
    other = open_as(MPI_COMM_WORLD, MPI_MODE_RDONLY);
    EXPECT_ERROR(MPI_ERR_READ_ONLY, MPI_File_write(other, &rank, 1, MPI_INT, MPI_STATUS_IGNORE));
    OK(MPI_File_close(&other));
    EXPECT_ERROR(MPI_ERR_ARG, MPI_File_seek_shared(file, -1, MPI_SEEK_SET));
    EXPECT_ERROR(MPI_ERR_ARG, MPI_File_write_at(file, -1, &rank, 1, MPI_INT, MPI_STATUS_IGNORE));
    EXPECT_ERROR(MPI_ERR_ARG, MPI_File_write_at(file, ~0UL >> 1, &rank, 1, MPI_INT, MPI_STATUS_IGNORE));
    EXPECT_ERROR(MPI_ERR_TYPE, MPI_File_set_view(file, 0, MPI_INT, MPI_SHORT, "native", MPI_INFO_NULL));
    EXPECT_ERROR(MPI_ERR_UNSUPPORTED_DATAREP, MPI_File_set_view(file, 0, MPI_INT, MPI_INT, "other", MPI_INFO_NULL));

    MPI_Errhandler handler, found;
    OK(MPI_File_get_errhandler(file, &found));
    OK(MPI_File_create_errhandler(blame, &handler));
    OK(MPI_File_set_errhandler(file, handler));
    EXPECT_ERROR(MPI_ERR_ARG, MPI_File_seek(file, 0, 7));
    OK(MPI_File_get_amode(MPI_File_f2c(MPI_File_c2f(file)), &mode));
    CHECK(found == MPI_ERRORS_RETURN && blamed == file && mode == SCRATCH);
    other = file;
    OK(MPI_File_close(&file));
    EXPECT_ERROR(MPI_ERR_FILE, MPI_File_close(&other));
}

int main(void) {
    begin();
    const char *folder = getenv("TMPDIR");
    snprintf(path, sizeof path, "%s/mpi-file-%d", folder ? folder : "/tmp", getpid());
    MPI_Bcast(path, sizeof path, MPI_CHAR, 0, MPI_COMM_WORLD);
    MPI_Comm three;
    MPI_Comm_split(MPI_COMM_WORLD, rank < 3 ? 0 : MPI_UNDEFINED, rank, &three);
    if (size >= 3 && rank < 3) a_rank_without_data_joins_a_collective_write(three);
    views_interleave();
    if (rank == 0) scattered_memory_is_staged_in_pieces();
    the_shared_pointer_gives_each_place_once();
    mistakes();
    return finish();
}
