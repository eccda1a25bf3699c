/* A subset of MPI, with the MPICH ABI. It declares only what works; the MPI standard describes the arguments. */
#ifndef CAF_MPI_H
#define CAF_MPI_H

#ifdef __cplusplus
extern "C" {
#endif

#define MPI_VERSION 3
#define MPI_SUBVERSION 1

typedef int MPI_Comm, MPI_Datatype, MPI_Errhandler, MPI_Group, MPI_Info, MPI_Message, MPI_Op, MPI_Request, MPI_Win;
typedef struct caf_mpi_file *MPI_File;
typedef int MPI_Fint;
typedef long MPI_Aint, MPI_Count, MPI_Offset;
typedef struct MPI_Status {
    int private_count[2];
    int MPI_SOURCE, MPI_TAG, MPI_ERROR;
} MPI_Status;

extern int *const MPI_UNWEIGHTED, *const MPI_WEIGHTS_EMPTY;

/* Callbacks */
typedef void MPI_User_function(void *, void *, int *, MPI_Datatype *);
typedef void MPI_Comm_errhandler_function(MPI_Comm *, int *, ...);
typedef void MPI_File_errhandler_function(MPI_File *, int *, ...);
typedef void MPI_Win_errhandler_function(MPI_Win *, int *, ...);
int MPIR_Dup_fn(int, int, void *, void *, void *, int *);
typedef int MPI_Comm_copy_attr_function(MPI_Comm, int, void *, void *, void *, int *);
typedef int MPI_Comm_delete_attr_function(MPI_Comm, int, void *, void *);
#define MPI_COMM_DUP_FN MPIR_Dup_fn
#define MPI_COMM_NULL_COPY_FN ((MPI_Comm_copy_attr_function *)0)
#define MPI_COMM_NULL_DELETE_FN ((MPI_Comm_delete_attr_function *)0)
typedef MPI_Comm_copy_attr_function MPI_Copy_function;
typedef MPI_Comm_delete_attr_function MPI_Delete_function;
#define MPI_DUP_FN MPIR_Dup_fn
#define MPI_NULL_COPY_FN ((MPI_Copy_function *)0)
#define MPI_NULL_DELETE_FN ((MPI_Delete_function *)0)
typedef int MPI_Type_copy_attr_function(MPI_Datatype, int, void *, void *, void *, int *);
typedef int MPI_Type_delete_attr_function(MPI_Datatype, int, void *, void *);
#define MPI_TYPE_DUP_FN MPIR_Dup_fn
#define MPI_TYPE_NULL_COPY_FN ((MPI_Type_copy_attr_function *)0)
#define MPI_TYPE_NULL_DELETE_FN ((MPI_Type_delete_attr_function *)0)
typedef int MPI_Win_copy_attr_function(MPI_Win, int, void *, void *, void *, int *);
typedef int MPI_Win_delete_attr_function(MPI_Win, int, void *, void *);
#define MPI_WIN_DUP_FN MPIR_Dup_fn
#define MPI_WIN_NULL_COPY_FN ((MPI_Win_copy_attr_function *)0)
#define MPI_WIN_NULL_DELETE_FN ((MPI_Win_delete_attr_function *)0)

/* Datatypes */
#define MPI_2DOUBLE_PRECISION ((MPI_Datatype)0x4c001023)
#define MPI_2INT ((MPI_Datatype)0x4c000816)
#define MPI_2INTEGER ((MPI_Datatype)0x4c000820)
#define MPI_2REAL ((MPI_Datatype)0x4c000821)
#define MPI_AINT ((MPI_Datatype)0x4c000843)
#define MPI_BYTE ((MPI_Datatype)0x4c00010d)
#define MPI_CHAR ((MPI_Datatype)0x4c000101)
#define MPI_CHARACTER ((MPI_Datatype)0x4c00011a)
#define MPI_COMPLEX ((MPI_Datatype)0x4c00081e)
#define MPI_COMPLEX16 ((MPI_Datatype)0x4c00102a)
#define MPI_COMPLEX32 ((MPI_Datatype)0x4c00202c)
#define MPI_COMPLEX8 ((MPI_Datatype)0x4c000828)
#define MPI_COUNT ((MPI_Datatype)0x4c000845)
#define MPI_C_BOOL ((MPI_Datatype)0x4c00013f)
#define MPI_C_COMPLEX ((MPI_Datatype)0x4c000840)
#define MPI_C_DOUBLE_COMPLEX ((MPI_Datatype)0x4c001041)
#define MPI_C_FLOAT_COMPLEX ((MPI_Datatype)0x4c000840)
#define MPI_C_LONG_DOUBLE_COMPLEX ((MPI_Datatype)0x4c002042)
#define MPI_DATATYPE_NULL ((MPI_Datatype)0xc000000)
#define MPI_DOUBLE ((MPI_Datatype)0x4c00080b)
#define MPI_DOUBLE_COMPLEX ((MPI_Datatype)0x4c001022)
#define MPI_DOUBLE_INT ((MPI_Datatype)0x8c000001)
#define MPI_DOUBLE_PRECISION ((MPI_Datatype)0x4c00081f)
#define MPI_FLOAT ((MPI_Datatype)0x4c00040a)
#define MPI_FLOAT_INT ((MPI_Datatype)0x8c000000)
#define MPI_INT ((MPI_Datatype)0x4c000405)
#define MPI_INT16_T ((MPI_Datatype)0x4c000238)
#define MPI_INT32_T ((MPI_Datatype)0x4c000439)
#define MPI_INT64_T ((MPI_Datatype)0x4c00083a)
#define MPI_INT8_T ((MPI_Datatype)0x4c000137)
#define MPI_INTEGER ((MPI_Datatype)0x4c00041b)
#define MPI_INTEGER1 ((MPI_Datatype)0x4c00012d)
#define MPI_INTEGER16 ((MPI_Datatype)0xc000000)
#define MPI_INTEGER2 ((MPI_Datatype)0x4c00022f)
#define MPI_INTEGER4 ((MPI_Datatype)0x4c000430)
#define MPI_INTEGER8 ((MPI_Datatype)0x4c000831)
#define MPI_LOGICAL ((MPI_Datatype)0x4c00041d)
#define MPI_LONG ((MPI_Datatype)0x4c000807)
#define MPI_LONG_DOUBLE ((MPI_Datatype)0x4c00100c)
#define MPI_LONG_DOUBLE_INT ((MPI_Datatype)0x8c000004)
#define MPI_LONG_INT ((MPI_Datatype)0x8c000002)
#define MPI_LONG_LONG ((MPI_Datatype)0x4c000809)
#define MPI_LONG_LONG_INT ((MPI_Datatype)0x4c000809)
#define MPI_OFFSET ((MPI_Datatype)0x4c000844)
#define MPI_PACKED ((MPI_Datatype)0x4c00010f)
#define MPI_REAL ((MPI_Datatype)0x4c00041c)
#define MPI_REAL16 ((MPI_Datatype)0x4c00102b)
#define MPI_REAL4 ((MPI_Datatype)0x4c000427)
#define MPI_REAL8 ((MPI_Datatype)0x4c000829)
#define MPI_SHORT ((MPI_Datatype)0x4c000203)
#define MPI_SHORT_INT ((MPI_Datatype)0x8c000003)
#define MPI_SIGNED_CHAR ((MPI_Datatype)0x4c000118)
#define MPI_UINT16_T ((MPI_Datatype)0x4c00023c)
#define MPI_UINT32_T ((MPI_Datatype)0x4c00043d)
#define MPI_UINT64_T ((MPI_Datatype)0x4c00083e)
#define MPI_UINT8_T ((MPI_Datatype)0x4c00013b)
#define MPI_UNSIGNED ((MPI_Datatype)0x4c000406)
#define MPI_UNSIGNED_CHAR ((MPI_Datatype)0x4c000102)
#define MPI_UNSIGNED_LONG ((MPI_Datatype)0x4c000808)
#define MPI_UNSIGNED_LONG_LONG ((MPI_Datatype)0x4c000819)
#define MPI_UNSIGNED_SHORT ((MPI_Datatype)0x4c000204)
#define MPI_WCHAR ((MPI_Datatype)0x4c00040e)

/* Error classes */
#define MPI_ERR_ACCESS 20
#define MPI_ERR_AMODE 21
#define MPI_ERR_ARG 12
#define MPI_ERR_ASSERT 53
#define MPI_ERR_BAD_FILE 22
#define MPI_ERR_BASE 46
#define MPI_ERR_BUFFER 1
#define MPI_ERR_COMM 5
#define MPI_ERR_CONVERSION 23
#define MPI_ERR_COUNT 2
#define MPI_ERR_DIMS 11
#define MPI_ERR_DISP 52
#define MPI_ERR_DUP_DATAREP 24
#define MPI_ERR_FILE 27
#define MPI_ERR_FILE_EXISTS 25
#define MPI_ERR_FILE_IN_USE 26
#define MPI_ERR_GROUP 8
#define MPI_ERR_INFO 28
#define MPI_ERR_INFO_KEY 29
#define MPI_ERR_INFO_NOKEY 31
#define MPI_ERR_INFO_VALUE 30
#define MPI_ERR_INTERN 16
#define MPI_ERR_IN_STATUS 17
#define MPI_ERR_IO 32
#define MPI_ERR_KEYVAL 48
#define MPI_ERR_LASTCODE 0x3fffffff
#define MPI_ERR_LOCKTYPE 47
#define MPI_ERR_NAME 33
#define MPI_ERR_NOT_SAME 35
#define MPI_ERR_NO_MEM 34
#define MPI_ERR_NO_SPACE 36
#define MPI_ERR_NO_SUCH_FILE 37
#define MPI_ERR_OP 9
#define MPI_ERR_OTHER 15
#define MPI_ERR_PENDING 18
#define MPI_ERR_PORT 38
#define MPI_ERR_QUOTA 39
#define MPI_ERR_RANK 6
#define MPI_ERR_READ_ONLY 40
#define MPI_ERR_REQUEST 19
#define MPI_ERR_RMA_ATTACH 56
#define MPI_ERR_RMA_CONFLICT 49
#define MPI_ERR_RMA_FLAVOR 58
#define MPI_ERR_RMA_RANGE 55
#define MPI_ERR_RMA_SHARED 57
#define MPI_ERR_RMA_SYNC 50
#define MPI_ERR_ROOT 7
#define MPI_ERR_SERVICE 41
#define MPI_ERR_SIZE 51
#define MPI_ERR_SPAWN 42
#define MPI_ERR_TAG 4
#define MPI_ERR_TOPOLOGY 10
#define MPI_ERR_TRUNCATE 14
#define MPI_ERR_TYPE 3
#define MPI_ERR_UNKNOWN 13
#define MPI_ERR_UNSUPPORTED_DATAREP 43
#define MPI_ERR_UNSUPPORTED_OPERATION 44
#define MPI_ERR_WIN 45
#define MPI_SUCCESS 0

/* Numbers */
#define MPI_ANY_SOURCE (-2)
#define MPI_ANY_TAG (-1)
#define MPI_APPNUM 0x6440000d
#define MPI_BSEND_OVERHEAD 96
#define MPI_CART 2
#define MPI_COMBINER_CONTIGUOUS 3
#define MPI_COMBINER_DARRAY 14
#define MPI_COMBINER_DUP 2
#define MPI_COMBINER_HINDEXED 9
#define MPI_COMBINER_HINDEXED_BLOCK 19
#define MPI_COMBINER_HVECTOR 6
#define MPI_COMBINER_INDEXED 7
#define MPI_COMBINER_INDEXED_BLOCK 10
#define MPI_COMBINER_NAMED 1
#define MPI_COMBINER_RESIZED 18
#define MPI_COMBINER_STRUCT 12
#define MPI_COMBINER_SUBARRAY 13
#define MPI_COMBINER_VECTOR 4
#define MPI_COMM_TYPE_SHARED 1
#define MPI_CONGRUENT 1
#define MPI_DISPLACEMENT_CURRENT (-54278278)
#define MPI_DISTRIBUTE_BLOCK 121
#define MPI_DISTRIBUTE_CYCLIC 122
#define MPI_DISTRIBUTE_DFLT_DARG (-49767)
#define MPI_DISTRIBUTE_NONE 123
#define MPI_DIST_GRAPH 3
#define MPI_GRAPH 1
#define MPI_HOST 0x64400003
#define MPI_IDENT 0
#define MPI_IO 0x64400005
#define MPI_KEYVAL_INVALID 0x24000000
#define MPI_LASTUSEDCODE 0x6440000b
#define MPI_LOCK_EXCLUSIVE 234
#define MPI_LOCK_SHARED 235
#define MPI_MAX_DATAREP_STRING 128
#define MPI_MAX_ERROR_STRING 512
#define MPI_MAX_INFO_KEY 255
#define MPI_MAX_INFO_VAL 1024
#define MPI_MAX_LIBRARY_VERSION_STRING 8192
#define MPI_MAX_OBJECT_NAME 128
#define MPI_MAX_PORT_NAME 256
#define MPI_MAX_PROCESSOR_NAME 128
#define MPI_MODE_APPEND 128
#define MPI_MODE_CREATE 1
#define MPI_MODE_DELETE_ON_CLOSE 16
#define MPI_MODE_EXCL 64
#define MPI_MODE_NOCHECK 1024
#define MPI_MODE_NOPRECEDE 8192
#define MPI_MODE_NOPUT 4096
#define MPI_MODE_NOSTORE 2048
#define MPI_MODE_NOSUCCEED 16384
#define MPI_MODE_RDONLY 2
#define MPI_MODE_RDWR 8
#define MPI_MODE_SEQUENTIAL 256
#define MPI_MODE_UNIQUE_OPEN 32
#define MPI_MODE_WRONLY 4
#define MPI_ORDER_C 56
#define MPI_ORDER_FORTRAN 57
#define MPI_PROC_NULL (-1)
#define MPI_ROOT (-3)
#define MPI_SEEK_CUR 602
#define MPI_SEEK_END 604
#define MPI_SEEK_SET 600
#define MPI_SIMILAR 2
#define MPI_TAG_UB 0x64400001
#define MPI_THREAD_FUNNELED 1
#define MPI_THREAD_MULTIPLE 3
#define MPI_THREAD_SERIALIZED 2
#define MPI_THREAD_SINGLE 0
#define MPI_TYPECLASS_COMPLEX 3
#define MPI_TYPECLASS_INTEGER 2
#define MPI_TYPECLASS_REAL 1
#define MPI_UNDEFINED (-32766)
#define MPI_UNEQUAL 3
#define MPI_UNIVERSE_SIZE 0x64400009
#define MPI_WIN_BASE 0x66000001
#define MPI_WIN_CREATE_FLAVOR 0x66000007
#define MPI_WIN_DISP_UNIT 0x66000005
#define MPI_WIN_FLAVOR_ALLOCATE 2
#define MPI_WIN_FLAVOR_CREATE 1
#define MPI_WIN_FLAVOR_DYNAMIC 3
#define MPI_WIN_FLAVOR_SHARED 4
#define MPI_WIN_MODEL 0x66000009
#define MPI_WIN_SEPARATE 1
#define MPI_WIN_SIZE 0x66000003
#define MPI_WIN_UNIFIED 2
#define MPI_WTIME_IS_GLOBAL 0x64400007

/* Operations */
#define MPI_BAND ((MPI_Op)0x58000006)
#define MPI_BOR ((MPI_Op)0x58000008)
#define MPI_BXOR ((MPI_Op)0x5800000a)
#define MPI_LAND ((MPI_Op)0x58000005)
#define MPI_LOR ((MPI_Op)0x58000007)
#define MPI_LXOR ((MPI_Op)0x58000009)
#define MPI_MAX ((MPI_Op)0x58000001)
#define MPI_MAXLOC ((MPI_Op)0x5800000c)
#define MPI_MIN ((MPI_Op)0x58000002)
#define MPI_MINLOC ((MPI_Op)0x5800000b)
#define MPI_NO_OP ((MPI_Op)0x5800000e)
#define MPI_OP_NULL ((MPI_Op)0x18000000)
#define MPI_PROD ((MPI_Op)0x58000004)
#define MPI_REPLACE ((MPI_Op)0x5800000d)
#define MPI_SUM ((MPI_Op)0x58000003)

/* Other handles */
#define MPI_COMM_NULL ((MPI_Comm)0x4000000)
#define MPI_COMM_SELF ((MPI_Comm)0x44000001)
#define MPI_COMM_WORLD ((MPI_Comm)0x44000000)
#define MPI_ERRHANDLER_NULL ((MPI_Errhandler)0x14000000)
#define MPI_ERRORS_ABORT ((MPI_Errhandler)0x54000003)
#define MPI_ERRORS_ARE_FATAL ((MPI_Errhandler)0x54000000)
#define MPI_ERRORS_RETURN ((MPI_Errhandler)0x54000001)
#define MPI_GROUP_EMPTY ((MPI_Group)0x48000000)
#define MPI_GROUP_NULL ((MPI_Group)0x8000000)
#define MPI_INFO_ENV ((MPI_Info)0x5c000001)
#define MPI_INFO_NULL ((MPI_Info)0x1c000000)
#define MPI_MESSAGE_NO_PROC ((MPI_Message)0x6c000000)
#define MPI_MESSAGE_NULL ((MPI_Message)0x2c000000)
#define MPI_REQUEST_NULL ((MPI_Request)0x2c000000)
#define MPI_WIN_NULL ((MPI_Win)0x20000000)

/* Special addresses */
#define MPI_ARGVS_NULL ((char ***)0)
#define MPI_ARGV_NULL ((char **)0)
#define MPI_BOTTOM ((void *)0)
#define MPI_ERRCODES_IGNORE ((int *)0)
#define MPI_FILE_NULL ((MPI_File)0)
#define MPI_IN_PLACE ((void *)-1)
#define MPI_STATUSES_IGNORE ((MPI_Status *)1)
#define MPI_STATUS_IGNORE ((MPI_Status *)1)

/* Functions, each also under its name for profilers */
#define CAF_MPI(result, name, ...) result MPI_##name(__VA_ARGS__), PMPI_##name(__VA_ARGS__);
CAF_MPI(int, Abort, MPI_Comm, int)
CAF_MPI(int, Accumulate, const void *, int, MPI_Datatype, int, MPI_Aint, int, MPI_Datatype, MPI_Op, MPI_Win)
CAF_MPI(MPI_Aint, Aint_add, MPI_Aint, MPI_Aint)
CAF_MPI(MPI_Aint, Aint_diff, MPI_Aint, MPI_Aint)
CAF_MPI(int, Allgather, const void *, int, MPI_Datatype, void *, int, MPI_Datatype, MPI_Comm)
CAF_MPI(int, Allgatherv, const void *, int, MPI_Datatype, void *, const int *, const int *, MPI_Datatype, MPI_Comm)
CAF_MPI(int, Alloc_mem, MPI_Aint, MPI_Info, void *)
CAF_MPI(int, Allreduce, const void *, void *, int, MPI_Datatype, MPI_Op, MPI_Comm)
CAF_MPI(int, Alltoall, const void *, int, MPI_Datatype, void *, int, MPI_Datatype, MPI_Comm)
CAF_MPI(int, Alltoallv, const void *, const int *, const int *, MPI_Datatype, void *, const int *, const int *, MPI_Datatype, MPI_Comm)
CAF_MPI(int, Alltoallw, const void *, const int *, const int *, const MPI_Datatype *, void *, const int *, const int *, const MPI_Datatype *, MPI_Comm)
CAF_MPI(int, Attr_delete, MPI_Comm, int)
CAF_MPI(int, Attr_get, MPI_Comm, int, void *, int *)
CAF_MPI(int, Attr_put, MPI_Comm, int, void *)
CAF_MPI(int, Barrier, MPI_Comm)
CAF_MPI(int, Bcast, void *, int, MPI_Datatype, int, MPI_Comm)
CAF_MPI(int, Cancel, MPI_Request *)
CAF_MPI(int, Cart_coords, MPI_Comm, int, int, int *)
CAF_MPI(int, Cart_create, MPI_Comm, int, const int *, const int *, int, MPI_Comm *)
CAF_MPI(int, Cart_get, MPI_Comm, int, int *, int *, int *)
CAF_MPI(int, Cart_rank, MPI_Comm, const int *, int *)
CAF_MPI(int, Cart_shift, MPI_Comm, int, int, int *, int *)
CAF_MPI(int, Cart_sub, MPI_Comm, const int *, MPI_Comm *)
CAF_MPI(int, Cartdim_get, MPI_Comm, int *)
CAF_MPI(int, Comm_call_errhandler, MPI_Comm, int)
CAF_MPI(int, Comm_compare, MPI_Comm, MPI_Comm, int *)
CAF_MPI(int, Comm_create, MPI_Comm, MPI_Group, MPI_Comm *)
CAF_MPI(int, Comm_create_errhandler, MPI_Comm_errhandler_function *, MPI_Errhandler *)
CAF_MPI(int, Comm_create_group, MPI_Comm, MPI_Group, int, MPI_Comm *)
CAF_MPI(int, Comm_create_keyval, MPI_Comm_copy_attr_function *, MPI_Comm_delete_attr_function *, int *, void *)
CAF_MPI(int, Comm_delete_attr, MPI_Comm, int)
CAF_MPI(int, Comm_disconnect, MPI_Comm *)
CAF_MPI(int, Comm_dup, MPI_Comm, MPI_Comm *)
CAF_MPI(int, Comm_dup_with_info, MPI_Comm, MPI_Info, MPI_Comm *)
CAF_MPI(int, Comm_free, MPI_Comm *)
CAF_MPI(int, Comm_free_keyval, int *)
CAF_MPI(int, Comm_get_attr, MPI_Comm, int, void *, int *)
CAF_MPI(int, Comm_get_errhandler, MPI_Comm, MPI_Errhandler *)
CAF_MPI(int, Comm_get_info, MPI_Comm, MPI_Info *)
CAF_MPI(int, Comm_get_name, MPI_Comm, char *, int *)
CAF_MPI(int, Comm_get_parent, MPI_Comm *)
CAF_MPI(int, Comm_group, MPI_Comm, MPI_Group *)
CAF_MPI(int, Comm_rank, MPI_Comm, int *)
CAF_MPI(int, Comm_remote_group, MPI_Comm, MPI_Group *)
CAF_MPI(int, Comm_remote_size, MPI_Comm, int *)
CAF_MPI(int, Comm_set_attr, MPI_Comm, int, void *)
CAF_MPI(int, Comm_set_errhandler, MPI_Comm, MPI_Errhandler)
CAF_MPI(int, Comm_set_info, MPI_Comm, MPI_Info)
CAF_MPI(int, Comm_set_name, MPI_Comm, const char *)
CAF_MPI(int, Comm_size, MPI_Comm, int *)
CAF_MPI(int, Comm_spawn, const char *, char **, int, MPI_Info, int, MPI_Comm, MPI_Comm *, int *)
CAF_MPI(int, Comm_spawn_multiple, int, char **, char ***, const int *, const MPI_Info *, int, MPI_Comm, MPI_Comm *, int *)
CAF_MPI(int, Comm_split, MPI_Comm, int, int, MPI_Comm *)
CAF_MPI(int, Comm_split_type, MPI_Comm, int, int, MPI_Info, MPI_Comm *)
CAF_MPI(int, Comm_test_inter, MPI_Comm, int *)
CAF_MPI(int, Compare_and_swap, const void *, const void *, void *, MPI_Datatype, int, MPI_Aint, MPI_Win)
CAF_MPI(int, Dims_create, int, int, int *)
CAF_MPI(int, Dist_graph_create, MPI_Comm, int, const int *, const int *, const int *, const int *, MPI_Info, int, MPI_Comm *)
CAF_MPI(int, Dist_graph_create_adjacent, MPI_Comm, int, const int *, const int *, int, const int *, const int *, MPI_Info, int, MPI_Comm *)
CAF_MPI(int, Dist_graph_neighbors, MPI_Comm, int, int *, int *, int, int *, int *)
CAF_MPI(int, Dist_graph_neighbors_count, MPI_Comm, int *, int *, int *)
CAF_MPI(int, Errhandler_free, MPI_Errhandler *)
CAF_MPI(int, Error_class, int, int *)
CAF_MPI(int, Error_string, int, char *, int *)
CAF_MPI(int, Exscan, const void *, void *, int, MPI_Datatype, MPI_Op, MPI_Comm)
CAF_MPI(int, Fetch_and_op, const void *, void *, MPI_Datatype, int, MPI_Aint, MPI_Op, MPI_Win)
CAF_MPI(MPI_Fint, File_c2f, MPI_File)
CAF_MPI(int, File_call_errhandler, MPI_File, int)
CAF_MPI(int, File_close, MPI_File *)
CAF_MPI(int, File_create_errhandler, MPI_File_errhandler_function *, MPI_Errhandler *)
CAF_MPI(int, File_delete, const char *, MPI_Info)
CAF_MPI(MPI_File, File_f2c, MPI_Fint)
CAF_MPI(int, File_get_amode, MPI_File, int *)
CAF_MPI(int, File_get_atomicity, MPI_File, int *)
CAF_MPI(int, File_get_byte_offset, MPI_File, MPI_Offset, MPI_Offset *)
CAF_MPI(int, File_get_errhandler, MPI_File, MPI_Errhandler *)
CAF_MPI(int, File_get_group, MPI_File, MPI_Group *)
CAF_MPI(int, File_get_info, MPI_File, MPI_Info *)
CAF_MPI(int, File_get_position, MPI_File, MPI_Offset *)
CAF_MPI(int, File_get_position_shared, MPI_File, MPI_Offset *)
CAF_MPI(int, File_get_size, MPI_File, MPI_Offset *)
CAF_MPI(int, File_get_type_extent, MPI_File, MPI_Datatype, MPI_Aint *)
CAF_MPI(int, File_get_view, MPI_File, MPI_Offset *, MPI_Datatype *, MPI_Datatype *, char *)
CAF_MPI(int, File_iread, MPI_File, void *, int, MPI_Datatype, MPI_Request *)
CAF_MPI(int, File_iread_all, MPI_File, void *, int, MPI_Datatype, MPI_Request *)
CAF_MPI(int, File_iread_at, MPI_File, MPI_Offset, void *, int, MPI_Datatype, MPI_Request *)
CAF_MPI(int, File_iread_at_all, MPI_File, MPI_Offset, void *, int, MPI_Datatype, MPI_Request *)
CAF_MPI(int, File_iread_shared, MPI_File, void *, int, MPI_Datatype, MPI_Request *)
CAF_MPI(int, File_iwrite, MPI_File, const void *, int, MPI_Datatype, MPI_Request *)
CAF_MPI(int, File_iwrite_all, MPI_File, const void *, int, MPI_Datatype, MPI_Request *)
CAF_MPI(int, File_iwrite_at, MPI_File, MPI_Offset, const void *, int, MPI_Datatype, MPI_Request *)
CAF_MPI(int, File_iwrite_at_all, MPI_File, MPI_Offset, const void *, int, MPI_Datatype, MPI_Request *)
CAF_MPI(int, File_iwrite_shared, MPI_File, const void *, int, MPI_Datatype, MPI_Request *)
CAF_MPI(int, File_open, MPI_Comm, const char *, int, MPI_Info, MPI_File *)
CAF_MPI(int, File_preallocate, MPI_File, MPI_Offset)
CAF_MPI(int, File_read, MPI_File, void *, int, MPI_Datatype, MPI_Status *)
CAF_MPI(int, File_read_all, MPI_File, void *, int, MPI_Datatype, MPI_Status *)
CAF_MPI(int, File_read_all_begin, MPI_File, void *, int, MPI_Datatype)
CAF_MPI(int, File_read_all_end, MPI_File, void *, MPI_Status *)
CAF_MPI(int, File_read_at, MPI_File, MPI_Offset, void *, int, MPI_Datatype, MPI_Status *)
CAF_MPI(int, File_read_at_all, MPI_File, MPI_Offset, void *, int, MPI_Datatype, MPI_Status *)
CAF_MPI(int, File_read_at_all_begin, MPI_File, MPI_Offset, void *, int, MPI_Datatype)
CAF_MPI(int, File_read_at_all_end, MPI_File, void *, MPI_Status *)
CAF_MPI(int, File_read_ordered, MPI_File, void *, int, MPI_Datatype, MPI_Status *)
CAF_MPI(int, File_read_ordered_begin, MPI_File, void *, int, MPI_Datatype)
CAF_MPI(int, File_read_ordered_end, MPI_File, void *, MPI_Status *)
CAF_MPI(int, File_read_shared, MPI_File, void *, int, MPI_Datatype, MPI_Status *)
CAF_MPI(int, File_seek, MPI_File, MPI_Offset, int)
CAF_MPI(int, File_seek_shared, MPI_File, MPI_Offset, int)
CAF_MPI(int, File_set_atomicity, MPI_File, int)
CAF_MPI(int, File_set_errhandler, MPI_File, MPI_Errhandler)
CAF_MPI(int, File_set_info, MPI_File, MPI_Info)
CAF_MPI(int, File_set_size, MPI_File, MPI_Offset)
CAF_MPI(int, File_set_view, MPI_File, MPI_Offset, MPI_Datatype, MPI_Datatype, const char *, MPI_Info)
CAF_MPI(int, File_sync, MPI_File)
CAF_MPI(int, File_write, MPI_File, const void *, int, MPI_Datatype, MPI_Status *)
CAF_MPI(int, File_write_all, MPI_File, const void *, int, MPI_Datatype, MPI_Status *)
CAF_MPI(int, File_write_all_begin, MPI_File, const void *, int, MPI_Datatype)
CAF_MPI(int, File_write_all_end, MPI_File, const void *, MPI_Status *)
CAF_MPI(int, File_write_at, MPI_File, MPI_Offset, const void *, int, MPI_Datatype, MPI_Status *)
CAF_MPI(int, File_write_at_all, MPI_File, MPI_Offset, const void *, int, MPI_Datatype, MPI_Status *)
CAF_MPI(int, File_write_at_all_begin, MPI_File, MPI_Offset, const void *, int, MPI_Datatype)
CAF_MPI(int, File_write_at_all_end, MPI_File, const void *, MPI_Status *)
CAF_MPI(int, File_write_ordered, MPI_File, const void *, int, MPI_Datatype, MPI_Status *)
CAF_MPI(int, File_write_ordered_begin, MPI_File, const void *, int, MPI_Datatype)
CAF_MPI(int, File_write_ordered_end, MPI_File, const void *, MPI_Status *)
CAF_MPI(int, File_write_shared, MPI_File, const void *, int, MPI_Datatype, MPI_Status *)
CAF_MPI(int, Finalize, void)
CAF_MPI(int, Finalized, int *)
CAF_MPI(int, Free_mem, void *)
CAF_MPI(int, Gather, const void *, int, MPI_Datatype, void *, int, MPI_Datatype, int, MPI_Comm)
CAF_MPI(int, Gatherv, const void *, int, MPI_Datatype, void *, const int *, const int *, MPI_Datatype, int, MPI_Comm)
CAF_MPI(int, Get, void *, int, MPI_Datatype, int, MPI_Aint, int, MPI_Datatype, MPI_Win)
CAF_MPI(int, Get_accumulate, const void *, int, MPI_Datatype, void *, int, MPI_Datatype, int, MPI_Aint, int, MPI_Datatype, MPI_Op, MPI_Win)
CAF_MPI(int, Get_address, const void *, MPI_Aint *)
CAF_MPI(int, Get_count, const MPI_Status *, MPI_Datatype, int *)
CAF_MPI(int, Get_elements, const MPI_Status *, MPI_Datatype, int *)
CAF_MPI(int, Get_elements_x, const MPI_Status *, MPI_Datatype, MPI_Count *)
CAF_MPI(int, Get_library_version, char *, int *)
CAF_MPI(int, Get_processor_name, char *, int *)
CAF_MPI(int, Get_version, int *, int *)
CAF_MPI(int, Group_compare, MPI_Group, MPI_Group, int *)
CAF_MPI(int, Group_difference, MPI_Group, MPI_Group, MPI_Group *)
CAF_MPI(int, Group_excl, MPI_Group, int, const int *, MPI_Group *)
CAF_MPI(int, Group_free, MPI_Group *)
CAF_MPI(int, Group_incl, MPI_Group, int, const int *, MPI_Group *)
CAF_MPI(int, Group_intersection, MPI_Group, MPI_Group, MPI_Group *)
CAF_MPI(int, Group_range_excl, MPI_Group, int, int (*)[3], MPI_Group *)
CAF_MPI(int, Group_range_incl, MPI_Group, int, int (*)[3], MPI_Group *)
CAF_MPI(int, Group_rank, MPI_Group, int *)
CAF_MPI(int, Group_size, MPI_Group, int *)
CAF_MPI(int, Group_translate_ranks, MPI_Group, int, const int *, MPI_Group, int *)
CAF_MPI(int, Group_union, MPI_Group, MPI_Group, MPI_Group *)
CAF_MPI(int, Improbe, int, int, MPI_Comm, int *, MPI_Message *, MPI_Status *)
CAF_MPI(int, Imrecv, void *, int, MPI_Datatype, MPI_Message *, MPI_Request *)
CAF_MPI(int, Info_create, MPI_Info *)
CAF_MPI(int, Info_delete, MPI_Info, const char *)
CAF_MPI(int, Info_dup, MPI_Info, MPI_Info *)
CAF_MPI(int, Info_free, MPI_Info *)
CAF_MPI(int, Info_get, MPI_Info, const char *, int, char *, int *)
CAF_MPI(int, Info_get_nkeys, MPI_Info, int *)
CAF_MPI(int, Info_get_nthkey, MPI_Info, int, char *)
CAF_MPI(int, Info_get_string, MPI_Info, const char *, int *, char *, int *)
CAF_MPI(int, Info_get_valuelen, MPI_Info, const char *, int *, int *)
CAF_MPI(int, Info_set, MPI_Info, const char *, const char *)
CAF_MPI(int, Init, int *, char ***)
CAF_MPI(int, Init_thread, int *, char ***, int, int *)
CAF_MPI(int, Initialized, int *)
CAF_MPI(int, Intercomm_create, MPI_Comm, int, MPI_Comm, int, int, MPI_Comm *)
CAF_MPI(int, Intercomm_merge, MPI_Comm, int, MPI_Comm *)
CAF_MPI(int, Iprobe, int, int, MPI_Comm, int *, MPI_Status *)
CAF_MPI(int, Irecv, void *, int, MPI_Datatype, int, int, MPI_Comm, MPI_Request *)
CAF_MPI(int, Irsend, const void *, int, MPI_Datatype, int, int, MPI_Comm, MPI_Request *)
CAF_MPI(int, Is_thread_main, int *)
CAF_MPI(int, Isend, const void *, int, MPI_Datatype, int, int, MPI_Comm, MPI_Request *)
CAF_MPI(int, Issend, const void *, int, MPI_Datatype, int, int, MPI_Comm, MPI_Request *)
CAF_MPI(int, Keyval_create, MPI_Copy_function *, MPI_Delete_function *, int *, void *)
CAF_MPI(int, Keyval_free, int *)
CAF_MPI(int, Mprobe, int, int, MPI_Comm, MPI_Message *, MPI_Status *)
CAF_MPI(int, Mrecv, void *, int, MPI_Datatype, MPI_Message *, MPI_Status *)
CAF_MPI(int, Neighbor_allgather, const void *, int, MPI_Datatype, void *, int, MPI_Datatype, MPI_Comm)
CAF_MPI(int, Neighbor_allgatherv, const void *, int, MPI_Datatype, void *, const int *, const int *, MPI_Datatype, MPI_Comm)
CAF_MPI(int, Neighbor_alltoall, const void *, int, MPI_Datatype, void *, int, MPI_Datatype, MPI_Comm)
CAF_MPI(int, Neighbor_alltoallv, const void *, const int *, const int *, MPI_Datatype, void *, const int *, const int *, MPI_Datatype, MPI_Comm)
CAF_MPI(int, Neighbor_alltoallw, const void *, const int *, const MPI_Aint *, const MPI_Datatype *, void *, const int *, const MPI_Aint *, const MPI_Datatype *, MPI_Comm)
CAF_MPI(int, Op_commutative, MPI_Op, int *)
CAF_MPI(int, Op_create, MPI_User_function *, int, MPI_Op *)
CAF_MPI(int, Op_free, MPI_Op *)
CAF_MPI(int, Pack, const void *, int, MPI_Datatype, void *, int, int *, MPI_Comm)
CAF_MPI(int, Pack_size, int, MPI_Datatype, MPI_Comm, int *)
CAF_MPI(int, Pcontrol, const int, ...)
CAF_MPI(int, Probe, int, int, MPI_Comm, MPI_Status *)
CAF_MPI(int, Put, const void *, int, MPI_Datatype, int, MPI_Aint, int, MPI_Datatype, MPI_Win)
CAF_MPI(int, Query_thread, int *)
CAF_MPI(int, Raccumulate, const void *, int, MPI_Datatype, int, MPI_Aint, int, MPI_Datatype, MPI_Op, MPI_Win, MPI_Request *)
CAF_MPI(int, Recv, void *, int, MPI_Datatype, int, int, MPI_Comm, MPI_Status *)
CAF_MPI(int, Recv_init, void *, int, MPI_Datatype, int, int, MPI_Comm, MPI_Request *)
CAF_MPI(int, Reduce, const void *, void *, int, MPI_Datatype, MPI_Op, int, MPI_Comm)
CAF_MPI(int, Reduce_local, const void *, void *, int, MPI_Datatype, MPI_Op)
CAF_MPI(int, Reduce_scatter, const void *, void *, const int *, MPI_Datatype, MPI_Op, MPI_Comm)
CAF_MPI(int, Reduce_scatter_block, const void *, void *, int, MPI_Datatype, MPI_Op, MPI_Comm)
CAF_MPI(int, Request_free, MPI_Request *)
CAF_MPI(int, Request_get_status, MPI_Request, int *, MPI_Status *)
CAF_MPI(int, Rget, void *, int, MPI_Datatype, int, MPI_Aint, int, MPI_Datatype, MPI_Win, MPI_Request *)
CAF_MPI(int, Rget_accumulate, const void *, int, MPI_Datatype, void *, int, MPI_Datatype, int, MPI_Aint, int, MPI_Datatype, MPI_Op, MPI_Win, MPI_Request *)
CAF_MPI(int, Rput, const void *, int, MPI_Datatype, int, MPI_Aint, int, MPI_Datatype, MPI_Win, MPI_Request *)
CAF_MPI(int, Rsend, const void *, int, MPI_Datatype, int, int, MPI_Comm)
CAF_MPI(int, Rsend_init, const void *, int, MPI_Datatype, int, int, MPI_Comm, MPI_Request *)
CAF_MPI(int, Scan, const void *, void *, int, MPI_Datatype, MPI_Op, MPI_Comm)
CAF_MPI(int, Scatter, const void *, int, MPI_Datatype, void *, int, MPI_Datatype, int, MPI_Comm)
CAF_MPI(int, Scatterv, const void *, const int *, const int *, MPI_Datatype, void *, int, MPI_Datatype, int, MPI_Comm)
CAF_MPI(int, Send, const void *, int, MPI_Datatype, int, int, MPI_Comm)
CAF_MPI(int, Send_init, const void *, int, MPI_Datatype, int, int, MPI_Comm, MPI_Request *)
CAF_MPI(int, Sendrecv, const void *, int, MPI_Datatype, int, int, void *, int, MPI_Datatype, int, int, MPI_Comm, MPI_Status *)
CAF_MPI(int, Sendrecv_replace, void *, int, MPI_Datatype, int, int, int, int, MPI_Comm, MPI_Status *)
CAF_MPI(int, Ssend, const void *, int, MPI_Datatype, int, int, MPI_Comm)
CAF_MPI(int, Ssend_init, const void *, int, MPI_Datatype, int, int, MPI_Comm, MPI_Request *)
CAF_MPI(int, Start, MPI_Request *)
CAF_MPI(int, Startall, int, MPI_Request *)
CAF_MPI(int, Status_c2f, const MPI_Status *, MPI_Fint *)
CAF_MPI(int, Status_f2c, const MPI_Fint *, MPI_Status *)
CAF_MPI(int, Test, MPI_Request *, int *, MPI_Status *)
CAF_MPI(int, Test_cancelled, const MPI_Status *, int *)
CAF_MPI(int, Testall, int, MPI_Request *, int *, MPI_Status *)
CAF_MPI(int, Testany, int, MPI_Request *, int *, int *, MPI_Status *)
CAF_MPI(int, Testsome, int, MPI_Request *, int *, int *, MPI_Status *)
CAF_MPI(int, Topo_test, MPI_Comm, int *)
CAF_MPI(int, Type_commit, MPI_Datatype *)
CAF_MPI(int, Type_contiguous, int, MPI_Datatype, MPI_Datatype *)
CAF_MPI(int, Type_create_hindexed, int, const int *, const MPI_Aint *, MPI_Datatype, MPI_Datatype *)
CAF_MPI(int, Type_create_hindexed_block, int, int, const MPI_Aint *, MPI_Datatype, MPI_Datatype *)
CAF_MPI(int, Type_create_hvector, int, int, MPI_Aint, MPI_Datatype, MPI_Datatype *)
CAF_MPI(int, Type_create_indexed_block, int, int, const int *, MPI_Datatype, MPI_Datatype *)
CAF_MPI(int, Type_create_keyval, MPI_Type_copy_attr_function *, MPI_Type_delete_attr_function *, int *, void *)
CAF_MPI(int, Type_create_resized, MPI_Datatype, MPI_Aint, MPI_Aint, MPI_Datatype *)
CAF_MPI(int, Type_create_struct, int, const int *, const MPI_Aint *, const MPI_Datatype *, MPI_Datatype *)
CAF_MPI(int, Type_create_subarray, int, const int *, const int *, const int *, int, MPI_Datatype, MPI_Datatype *)
CAF_MPI(int, Type_delete_attr, MPI_Datatype, int)
CAF_MPI(int, Type_dup, MPI_Datatype, MPI_Datatype *)
CAF_MPI(int, Type_free, MPI_Datatype *)
CAF_MPI(int, Type_free_keyval, int *)
CAF_MPI(int, Type_get_attr, MPI_Datatype, int, void *, int *)
CAF_MPI(int, Type_get_contents, MPI_Datatype, int, int, int, int *, MPI_Aint *, MPI_Datatype *)
CAF_MPI(int, Type_get_envelope, MPI_Datatype, int *, int *, int *, int *)
CAF_MPI(int, Type_get_extent, MPI_Datatype, MPI_Aint *, MPI_Aint *)
CAF_MPI(int, Type_get_extent_x, MPI_Datatype, MPI_Count *, MPI_Count *)
CAF_MPI(int, Type_get_name, MPI_Datatype, char *, int *)
CAF_MPI(int, Type_get_true_extent, MPI_Datatype, MPI_Aint *, MPI_Aint *)
CAF_MPI(int, Type_get_true_extent_x, MPI_Datatype, MPI_Count *, MPI_Count *)
CAF_MPI(int, Type_indexed, int, const int *, const int *, MPI_Datatype, MPI_Datatype *)
CAF_MPI(int, Type_match_size, int, int, MPI_Datatype *)
CAF_MPI(int, Type_set_attr, MPI_Datatype, int, void *)
CAF_MPI(int, Type_set_name, MPI_Datatype, const char *)
CAF_MPI(int, Type_size, MPI_Datatype, int *)
CAF_MPI(int, Type_size_x, MPI_Datatype, MPI_Count *)
CAF_MPI(int, Type_vector, int, int, int, MPI_Datatype, MPI_Datatype *)
CAF_MPI(int, Unpack, const void *, int, int *, void *, int, MPI_Datatype, MPI_Comm)
CAF_MPI(int, Wait, MPI_Request *, MPI_Status *)
CAF_MPI(int, Waitall, int, MPI_Request *, MPI_Status *)
CAF_MPI(int, Waitany, int, MPI_Request *, int *, MPI_Status *)
CAF_MPI(int, Waitsome, int, MPI_Request *, int *, int *, MPI_Status *)
CAF_MPI(int, Win_allocate, MPI_Aint, int, MPI_Info, MPI_Comm, void *, MPI_Win *)
CAF_MPI(int, Win_allocate_shared, MPI_Aint, int, MPI_Info, MPI_Comm, void *, MPI_Win *)
CAF_MPI(int, Win_attach, MPI_Win, void *, MPI_Aint)
CAF_MPI(int, Win_call_errhandler, MPI_Win, int)
CAF_MPI(int, Win_complete, MPI_Win)
CAF_MPI(int, Win_create, void *, MPI_Aint, int, MPI_Info, MPI_Comm, MPI_Win *)
CAF_MPI(int, Win_create_dynamic, MPI_Info, MPI_Comm, MPI_Win *)
CAF_MPI(int, Win_create_errhandler, MPI_Win_errhandler_function *, MPI_Errhandler *)
CAF_MPI(int, Win_create_keyval, MPI_Win_copy_attr_function *, MPI_Win_delete_attr_function *, int *, void *)
CAF_MPI(int, Win_delete_attr, MPI_Win, int)
CAF_MPI(int, Win_detach, MPI_Win, const void *)
CAF_MPI(int, Win_fence, int, MPI_Win)
CAF_MPI(int, Win_flush, int, MPI_Win)
CAF_MPI(int, Win_flush_all, MPI_Win)
CAF_MPI(int, Win_flush_local, int, MPI_Win)
CAF_MPI(int, Win_flush_local_all, MPI_Win)
CAF_MPI(int, Win_free, MPI_Win *)
CAF_MPI(int, Win_free_keyval, int *)
CAF_MPI(int, Win_get_attr, MPI_Win, int, void *, int *)
CAF_MPI(int, Win_get_errhandler, MPI_Win, MPI_Errhandler *)
CAF_MPI(int, Win_get_group, MPI_Win, MPI_Group *)
CAF_MPI(int, Win_get_info, MPI_Win, MPI_Info *)
CAF_MPI(int, Win_get_name, MPI_Win, char *, int *)
CAF_MPI(int, Win_lock, int, int, int, MPI_Win)
CAF_MPI(int, Win_lock_all, int, MPI_Win)
CAF_MPI(int, Win_post, MPI_Group, int, MPI_Win)
CAF_MPI(int, Win_set_attr, MPI_Win, int, void *)
CAF_MPI(int, Win_set_errhandler, MPI_Win, MPI_Errhandler)
CAF_MPI(int, Win_set_info, MPI_Win, MPI_Info)
CAF_MPI(int, Win_set_name, MPI_Win, const char *)
CAF_MPI(int, Win_shared_query, MPI_Win, int, MPI_Aint *, int *, void *)
CAF_MPI(int, Win_start, MPI_Group, int, MPI_Win)
CAF_MPI(int, Win_sync, MPI_Win)
CAF_MPI(int, Win_test, MPI_Win, int *)
CAF_MPI(int, Win_unlock, int, MPI_Win)
CAF_MPI(int, Win_unlock_all, MPI_Win)
CAF_MPI(int, Win_wait, MPI_Win)
CAF_MPI(double, Wtick, void)
CAF_MPI(double, Wtime, void)
#undef CAF_MPI

#ifdef __cplusplus
}
#endif

#endif
