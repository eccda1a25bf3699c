/* The C interface of caf-runtime.
 *
 * The names are those of Intel's coarray library, but the arguments are our own: Intel publishes none. This is NOT
 * binary compatible with ifx, whose programs can use caf-runtime's MPI library instead.
 *
 * Images count from 1 within the current team. Where a function takes `stat`, it gets 0 or the value that Fortran's
 * STAT= would; if it is NULL, an error ends the job. Each function follows the Fortran statement named beside it. */
#ifndef CAF_RUNTIME_ICAF_H
#define CAF_RUNTIME_ICAF_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define ICAF_INTERFACE UINT64_C(0x6361662d72740001)
#define ICAF_STAT_LOCKED 1
#define ICAF_STAT_LOCKED_OTHER_IMAGE 2
#define ICAF_STAT_STOPPED_IMAGE 6000
#define ICAF_STAT_FAILED_IMAGE 6001
/* The room that a coarray needs for each lock or event. */
#define ICAF_VARIABLE_BYTES 8

typedef struct icaf_coarray icaf_coarray;
typedef struct icaf_team icaf_team;

/* Up to 15 dimensions, fastest first. Steps are in bytes, and may be negative. */
typedef struct {
    size_t count;
    ptrdiff_t local_step, remote_step;
} icaf_dimension;

typedef enum { ICAF_INT8, ICAF_INT16, ICAF_INT32, ICAF_INT64, ICAF_FLOAT, ICAF_DOUBLE } icaf_type;
typedef enum { ICAF_SUM, ICAF_MIN, ICAF_MAX } icaf_reduction;
typedef enum { ICAF_REF, ICAF_DEFINE, ICAF_ADD, ICAF_AND, ICAF_OR, ICAF_XOR } icaf_atomic;
/* Combines `count` elements. `out` may be either input, and `left` comes from lower images. */
typedef void icaf_combine(void *out, const void *left, const void *right, size_t count);

/* Start and stop. Call INIT first, with ICAF_INTERFACE. Without a launcher it starts copies of the program. */
void for_rtl_ICAF_INIT(uint64_t interface);
void for_rtl_ICAF_FINALIZE(void);   /* the end of the program: it returns once all images have stopped */
void for_rtl_ICAF_ABORT(int code);  /* ERROR STOP */
void for_rtl_ICAF_FAIL_IMAGE(void); /* FAIL IMAGE */

/* ALLOCATE and DEALLOCATE. `local` gets this image's part, which is zeroed. On an error the result is NULL. */
icaf_coarray *for_rtl_ICAF_ALLOC_COINIT(size_t bytes, void **local, int *stat);
void for_rtl_ICAF_CO_DESTROY(icaf_coarray *coarray, int *stat);

/* Coindexed assignment. Offsets are in bytes, and must lie within the coarray. */
void for_rtl_ICAF_GET(icaf_coarray *coarray, int image, size_t offset, void *to, size_t bytes, int *stat);
void for_rtl_ICAF_PUT(icaf_coarray *coarray, int image, size_t offset, const void *from, size_t bytes, int *stat);
void for_rtl_ICAF_ARRAY_GET(icaf_coarray *coarray, int image, size_t offset, void *to, size_t element_bytes,
                            const icaf_dimension *dimensions, int rank, int *stat);
void for_rtl_ICAF_ARRAY_PUT(icaf_coarray *coarray, int image, size_t offset, const void *from, size_t element_bytes,
                            const icaf_dimension *dimensions, int rank, int *stat);

void for_rtl_ICAF_BARRIER(int *stat);                                       /* SYNC ALL */
void for_rtl_ICAF_BARRIER_IMGS(const int *images, size_t count, int *stat); /* SYNC IMAGES */
void for_rtl_ICAF_BARRIER_IMGS_STAR(int *stat);                             /* SYNC IMAGES (*) */
void for_rtl_ICAF_BARRIER_TEAM(icaf_team *team, int *stat);                 /* SYNC TEAM */
void for_rtl_ICAF_MEMORY_BARRIER(int *stat);                                /* SYNC MEMORY */

/* CRITICAL. `construct` is a coarray of the initial team, with room for one lock. */
void for_rtl_ICAF_CRITICAL(icaf_coarray *construct, int *stat);
void for_rtl_ICAF_ENDCRITICAL(icaf_coarray *construct, int *stat);

/* LOCK and UNLOCK of element `index`, from 0. With `acquired`, LOCK does not wait. */
void for_rtl_ICAF_LOCK(icaf_coarray *locks, int image, size_t index, int *acquired, int *stat);
void for_rtl_ICAF_UNLOCK(icaf_coarray *locks, int image, size_t index, int *stat);

/* EVENT POST, EVENT WAIT and EVENT_QUERY of element `index`, from 0. */
void for_rtl_ICAF_POST_EVENT(icaf_coarray *events, int image, size_t index, int *stat);
void for_rtl_ICAF_WAIT_EVENT(icaf_coarray *events, size_t index, int until_count, int *stat);
int for_rtl_ICAF_QUERY_EVENT(icaf_coarray *events, size_t index, int *stat);

/* The atomic subroutines, on the int32_t at `offset`. They return its previous value. */
int32_t for_rtl_ICAF_ATOMIC(icaf_coarray *coarray, int image, size_t offset, icaf_atomic operation, int32_t value,
                            int *stat);
int32_t for_rtl_ICAF_ATOMIC_CAS(icaf_coarray *coarray, int image, size_t offset, int32_t compare, int32_t value,
                                int *stat);

/* CO_BROADCAST; CO_SUM, CO_MIN and CO_MAX; CO_REDUCE. A `result_image` of 0 means all. */
void for_rtl_ICAF_BROADCAST_DESCR(void *data, size_t bytes, int source_image, int *stat);
void for_rtl_ICAF_BROADCAST_OP_DESCR(void *data, size_t count, icaf_type type, icaf_reduction reduction,
                                     int result_image, int *stat);
void for_rtl_ICAF_USER_DEFINED_COREDUCE(void *data, size_t count, size_t element_bytes, icaf_combine *combine,
                                        int result_image, int *stat);

/* FORM TEAM, where a `new_index` of 0 means none; CHANGE TEAM; END TEAM, which deallocates nothing. */
icaf_team *for_rtl_ICAF_FORM_AND_PROCESS_TEAM(int number, int new_index, int *stat);
void for_rtl_ICAF_CHECK_AND_SWITCH_TEAM(icaf_team *team, int *stat);
void for_rtl_ICAF_END_TEAM(int *stat);
icaf_team *for_rtl_ICAF_INITIAL_TEAM(void);
icaf_team *for_rtl_ICAF_GET_TEAM(void);

/* Inquiries. A `team` of NULL means the current one. The two lists need room for all its images; their length is
 * returned. */
int for_rtl_ICAF_THIS_IMAGE(void);
int for_rtl_ICAF_THIS_IMAGE_TEAM(icaf_team *team);
int for_rtl_ICAF_NUM_IMAGES_TEAM(icaf_team *team);
int for_rtl_ICAF_TEAM_NUMBER(icaf_team *team);
int for_rtl_ICAF_IMAGE_STATUS(int image, icaf_team *team);
int for_rtl_ICAF_FAILED_IMAGES(int *images, icaf_team *team);
int for_rtl_ICAF_STOPPED_IMAGES(int *images, icaf_team *team);

#ifdef __cplusplus
}
#endif
#endif
