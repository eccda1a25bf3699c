/* Starting and ending, errors and their handlers, attributes, names and info objects. */
#include "check.h"

static int handled, deletions;
static MPI_Comm handled_by;

static void handle(MPI_Comm *comm, int *code, ...) {
    handled_by = *comm;
    MPI_Error_class(*code, &handled);
}

static int count_deletion(int object, int key, void *value, void *state) {
    (void)object, (void)key;
    CHECK(state == &deletions);
    deletions += *(int *)value;
    return MPI_SUCCESS;
}

static void errors(void) {
    char text[MPI_MAX_ERROR_STRING];
    int length, class;
    MPI_Comm first, second;
    MPI_Errhandler handler, found_handler;
    MPI_Comm_create_errhandler(handle, &handler);
    MPI_Comm_dup(MPI_COMM_WORLD, &first);
    MPI_Comm_set_errhandler(first, handler);
    MPI_Comm_dup(first, &second);
    MPI_Comm_get_errhandler(second, &found_handler);
    CHECK(found_handler == handler);
    MPI_Errhandler_free(&found_handler);
    MPI_Errhandler_free(&handler);
    CHECK(handler == MPI_ERRHANDLER_NULL);

    int code = MPI_Send(NULL, 0, MPI_INT, size, 0, second);
    CHECK(handled == MPI_ERR_RANK && handled_by == second);
    MPI_Error_string(code, text, &length);
    CHECK(strstr(text, "MPI_Send: invalid rank") && length == (int)strlen(text));
    MPI_Comm_call_errhandler(first, MPI_ERR_TAG);
    CHECK(handled == MPI_ERR_TAG && handled_by == first);
    MPI_Error_string(MPI_ERR_RMA_FLAVOR, text, &length);
    CHECK(strstr(text, "window"));
    MPI_Comm_free(&first);
    MPI_Comm_free(&second);

    EXPECT_ERROR(MPI_ERR_ARG, MPI_Error_class(-5, &class));
    EXPECT_ERROR(MPI_ERR_ARG, MPI_Comm_set_errhandler(MPI_COMM_WORLD, 12345));
    EXPECT_ERROR(MPI_ERR_COMM, MPI_Comm_set_errhandler(MPI_COMM_NULL, MPI_ERRORS_RETURN));
    EXPECT_ERROR(MPI_ERR_OTHER, MPI_Init(NULL, NULL));
    EXPECT_ERROR(MPI_ERR_UNSUPPORTED_OPERATION, code = MPI_Open_port(MPI_INFO_NULL, text));
    MPI_Error_string(code, text, &length);
    CHECK(strstr(text, "MPI_Open_port"));
}

static void attributes(void) {
    static int one = 1, ten = 10;
    int copied, dropped, flag, *value;
    MPI_Comm first, second;
    MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_TAG_UB, &value, &flag);
    CHECK(flag && *value >= 32767);
    MPI_Comm_create_keyval(MPI_COMM_DUP_FN, count_deletion, &copied, &deletions);
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, count_deletion, &dropped, &deletions);
    MPI_Comm_dup(MPI_COMM_WORLD, &first);
    MPI_Comm_set_attr(first, copied, &ten);
    MPI_Comm_set_attr(first, copied, &one);
    CHECK(deletions == 10);
    MPI_Comm_set_attr(first, dropped, &ten);
    MPI_Comm_dup(first, &second);
    MPI_Comm_get_attr(second, copied, &value, &flag);
    CHECK(flag && value == &one);
    MPI_Comm_get_attr(second, dropped, &value, &flag);
    CHECK(!flag);
    EXPECT_ERROR(MPI_ERR_KEYVAL, MPI_Type_set_attr(MPI_INT, copied, &one));
    EXPECT_ERROR(MPI_ERR_KEYVAL, MPI_Comm_set_attr(MPI_COMM_WORLD, MPI_TAG_UB, &one));
    MPI_Comm_free_keyval(&dropped);
    MPI_Comm_free(&first);
    CHECK(deletions == 21);
    MPI_Comm_delete_attr(second, copied);
    MPI_Comm_free(&second);
    CHECK(deletions == 22);
    MPI_Comm_set_attr(MPI_COMM_SELF, copied, &one);
}

/* A key that is freed stays itself while an attribute uses it. */
static void freed_key(void) {
    static int hundred = 100;
    int key, kept, other, before = deletions;
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, count_deletion, &key, &deletions);
    MPI_Comm_set_attr(MPI_COMM_WORLD, key, &hundred);
    kept = key;
    MPI_Comm_free_keyval(&key);
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, MPI_COMM_NULL_DELETE_FN, &other, NULL);
    CHECK(key == MPI_KEYVAL_INVALID && other != kept);
    MPI_Comm_delete_attr(MPI_COMM_WORLD, kept);
    CHECK(deletions == before + 100);
    MPI_Comm_free_keyval(&other);
    EXPECT_ERROR(MPI_ERR_KEYVAL, MPI_Comm_delete_attr(MPI_COMM_WORLD, kept));
}

static void deprecated_names(void) {
    static int thousand = 1000;
    int key, flag, *value, before = deletions;
    MPI_Attr_get(MPI_COMM_WORLD, MPI_TAG_UB, &value, &flag);
    CHECK(flag && *value >= 32767);
    MPI_Keyval_create(MPI_DUP_FN, count_deletion, &key, &deletions);
    MPI_Attr_put(MPI_COMM_WORLD, key, &thousand);
    MPI_Comm_get_attr(MPI_COMM_WORLD, key, &value, &flag);
    CHECK(flag && value == &thousand);
    MPI_Attr_delete(MPI_COMM_WORLD, key);
    MPI_Keyval_free(&key);
    CHECK(deletions == before + 1000 && key == MPI_KEYVAL_INVALID);
}

static void names(void) {
    char name[MPI_MAX_OBJECT_NAME];
    int length;
    MPI_Comm comm;
    MPI_Comm_get_name(MPI_COMM_WORLD, name, &length);
    CHECK(!strcmp(name, "MPI_COMM_WORLD"));
    for (int round = 0; round < 2; round++) {
        MPI_Comm_dup(MPI_COMM_WORLD, &comm);
        MPI_Comm_get_name(comm, name, &length);
        CHECK(length == 0);
        MPI_Comm_set_name(comm, "ring");
        MPI_Comm_get_name(comm, name, &length);
        CHECK(length == 4 && !strcmp(name, "ring"));
        MPI_Comm_free(&comm);
    }
}

static void infos(void) {
    char text[MPI_MAX_INFO_KEY + 1];
    int flag, number;
    MPI_Info info, copy;
    MPI_Info_create(&info);
    MPI_Info_set(info, "colour", "red");
    MPI_Info_set(info, "shape", "round");
    MPI_Info_set(info, "colour", "yellow");
    MPI_Info_dup(info, &copy);
    MPI_Info_delete(info, "colour");
    MPI_Info_get_nkeys(info, &number);
    MPI_Info_get_nthkey(info, 0, text);
    CHECK(number == 1 && !strcmp(text, "shape"));
    MPI_Info_get(copy, "colour", 4, text, &flag);
    CHECK(flag && !strcmp(text, "yell"));
    number = 0;
    MPI_Info_get_string(copy, "colour", &number, NULL, &flag);
    CHECK(flag && number == 7);
    EXPECT_ERROR(MPI_ERR_INFO_NOKEY, MPI_Info_delete(info, "colour"));
    EXPECT_ERROR(MPI_ERR_INFO_KEY, MPI_Info_set(info, "", "red"));
    MPI_Info_free(&copy);
    MPI_Info_free(&info);
    EXPECT_ERROR(MPI_ERR_INFO, MPI_Info_get_nkeys(info, &number));
}

int main(void) {
    int flag, code = MPI_SUCCESS;
    MPI_Comm comm;
    MPI_Initialized(&flag);
    CHECK(!flag);
    begin();
    MPI_Is_thread_main(&flag);
    CHECK(flag && MPI_Wtick() > 0 && MPI_Wtime() > 0);
    CHECK(MPI_Pcontrol(0) == MPI_SUCCESS && MPI_Pcontrol(2, "phase", 1.5) == MPI_SUCCESS);
    errors();
    attributes();
    freed_key();
    deprecated_names();
    names();
    infos();
    MPI_Comm_get_parent(&comm);
    CHECK(comm == MPI_COMM_NULL);
    EXPECT_ERROR(MPI_ERR_SPAWN, MPI_Comm_spawn("./absent", MPI_ARGV_NULL, 1, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &comm, &code));
    CHECK(code == MPI_ERR_SPAWN);
    finish();
    MPI_Finalized(&flag);
    CHECK(flag && deletions == 1123);
}
