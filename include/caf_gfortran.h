/* The entry points that gfortran calls under -fcoarray=lib, with the arguments of the newest version that uses each.
 * It is a reference for people who read the compiler's output. C programs should use icaf.h. */
#ifndef CAF_RUNTIME_GFORTRAN_H
#define CAF_RUNTIME_GFORTRAN_H

#include <stdbool.h>
#include <stddef.h>

typedef void *caf_token;
typedef void *caf_team;
typedef struct caf_descriptor caf_descriptor;
typedef struct caf_subscript caf_subscript;
typedef struct caf_reference caf_reference;

#define CAF_STATUS int *stat, char *errmsg, size_t errmsg_len
#define CAF_CONTEXT(name) void *name, size_t name##_bytes

void _gfortran_caf_init(int *argc, char ***argv);
void _gfortran_caf_finalize(void);
void _gfortran_caf_stop_numeric(int code, bool quiet);
void _gfortran_caf_stop_str(const char *text, size_t length, bool quiet);
void _gfortran_caf_error_stop(int code, bool quiet);
void _gfortran_caf_error_stop_str(const char *text, size_t length, bool quiet);
void _gfortran_caf_fail_image(void);
void _gfortran_caf_random_init(bool repeatable, bool image_distinct);

void _gfortran_caf_register(size_t size, int kind, caf_token *token, caf_descriptor *data, CAF_STATUS);
void _gfortran_caf_deregister(caf_token *token, int extent, CAF_STATUS);

void _gfortran_caf_sync_all(CAF_STATUS);
void _gfortran_caf_sync_memory(CAF_STATUS);
void _gfortran_caf_sync_images(int count, const int *images, CAF_STATUS);
void _gfortran_caf_lock(caf_token, size_t index, int image, int *acquired, CAF_STATUS);
void _gfortran_caf_unlock(caf_token, size_t index, int image, CAF_STATUS);
void _gfortran_caf_event_post(caf_token, size_t index, int image, CAF_STATUS);
void _gfortran_caf_event_wait(caf_token, size_t index, int until_count, CAF_STATUS);
void _gfortran_caf_event_query(caf_token, size_t index, int image, int *count, int *stat);
void _gfortran_caf_atomic_define(caf_token, size_t offset, int image, void *value, int *stat, int type, int kind);
void _gfortran_caf_atomic_ref(caf_token, size_t offset, int image, void *value, int *stat, int type, int kind);
void _gfortran_caf_atomic_cas(caf_token, size_t offset, int image, void *old, void *compare, void *value, int *stat,
                              int type, int kind);
void _gfortran_caf_atomic_op(int operation, caf_token, size_t offset, int image, void *value, void *old, int *stat,
                             int type, int kind);

void _gfortran_caf_co_broadcast(caf_descriptor *, int source_image, CAF_STATUS);
void _gfortran_caf_co_sum(caf_descriptor *, int result_image, CAF_STATUS);
void _gfortran_caf_co_min(caf_descriptor *, int result_image, int *stat, char *errmsg, int length, size_t errmsg_len);
void _gfortran_caf_co_max(caf_descriptor *, int result_image, int *stat, char *errmsg, int length, size_t errmsg_len);
void _gfortran_caf_co_reduce(caf_descriptor *, void (*operation)(void), int flags, int result_image, int *stat,
                             char *errmsg, int length, size_t errmsg_len);

void _gfortran_caf_form_team(int number, caf_team *team, const int *new_index, CAF_STATUS);
void _gfortran_caf_change_team(caf_team, CAF_STATUS);
void _gfortran_caf_sync_team(caf_team, CAF_STATUS);
void _gfortran_caf_end_team(CAF_STATUS);
caf_team _gfortran_caf_get_team(const int *level);
int _gfortran_caf_team_number(caf_team);
int _gfortran_caf_this_image(caf_team);
int _gfortran_caf_num_images(caf_team, const int *team_number);
int _gfortran_caf_image_status(int image, const caf_team *);
void _gfortran_caf_failed_images(caf_descriptor *result, const caf_team *, const int *kind);
void _gfortran_caf_stopped_images(caf_descriptor *result, const caf_team *, const int *kind);

/* Coindexed access in gfortran 11 to 14. */
void _gfortran_caf_get(caf_token, size_t offset, int image, caf_descriptor *from, caf_subscript *, caf_descriptor *to,
                       int from_kind, int to_kind, bool may_overlap, int *stat);
void _gfortran_caf_send(caf_token, size_t offset, int image, caf_descriptor *to, caf_subscript *, caf_descriptor *from,
                        int to_kind, int from_kind, bool may_overlap, int *stat, const caf_team *);
void _gfortran_caf_sendget(caf_token, size_t to_offset, int to_image, caf_descriptor *to, caf_subscript *, caf_token,
                           size_t from_offset, int from_image, caf_descriptor *from, caf_subscript *, int to_kind,
                           int from_kind, bool may_overlap, int *stat);
void _gfortran_caf_get_by_ref(caf_token, int image, caf_descriptor *to, caf_reference *, int to_kind, int from_kind,
                              bool may_overlap, bool may_reallocate, int *stat, int from_type);
void _gfortran_caf_send_by_ref(caf_token, int image, caf_descriptor *from, caf_reference *, int to_kind, int from_kind,
                               bool may_overlap, bool may_reallocate, int *stat, int to_type);
void _gfortran_caf_sendget_by_ref(caf_token, int to_image, caf_reference *, caf_token, int from_image, caf_reference *,
                                  int to_kind, int from_kind, bool may_overlap, int *to_stat, int *from_stat,
                                  int to_type, int from_type);
int _gfortran_caf_is_present(caf_token, int image, caf_reference *);

/* Coindexed access in gfortran 15 and 16. */
void _gfortran_caf_register_accessor(int hash, void (*accessor)(void));
void _gfortran_caf_register_accessors_finish(void);
int _gfortran_caf_get_remote_function_index(int hash);
void _gfortran_caf_get_from_remote(caf_token, caf_descriptor *from, size_t *from_length, int image, size_t size,
                                   void **result, size_t *result_length, caf_descriptor *to, bool may_reallocate,
                                   int index, CAF_CONTEXT(context), int *stat, const caf_team *, const int *team_number);
void _gfortran_caf_send_to_remote(caf_token, caf_descriptor *to, size_t *to_length, int image, size_t size, void *value,
                                  size_t *value_length, caf_descriptor *from, int index, CAF_CONTEXT(context), int *stat,
                                  const caf_team *, const int *team_number);
void _gfortran_caf_transfer_between_remotes(caf_token, caf_descriptor *to, size_t *to_length, int to_image, int to_index,
                                            CAF_CONTEXT(to_context), caf_token, caf_descriptor *from,
                                            size_t *from_length, int from_image, int from_index,
                                            CAF_CONTEXT(from_context), size_t size, bool is_scalar, int *to_stat,
                                            int *from_stat, const caf_team *to_team, const int *to_number,
                                            const caf_team *from_team, const int *from_number);
int _gfortran_caf_is_present_on_remote(caf_token, int image, int index, CAF_CONTEXT(context));

#undef CAF_STATUS
#undef CAF_CONTEXT
#endif
