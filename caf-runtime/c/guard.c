/* Calls an accessor in a way that a fault handler can abandon. Rust has no setjmp. */
#include <stdbool.h>

typedef void accessor(void *, void *, void *, void *, void *, void *, void *, void *, void *);

/* Initial-exec, so that reaching it takes no call, in a signal handler either. */
static __thread void **landing __attribute__((tls_model("initial-exec")));

/* Returns false if the call was abandoned. */
bool caf_call_guarded(void *a, void *b, void *c, void *d, void *e, void *f, void *g, void *h, void *i,
                      accessor *function) {
    void *here[5];
    void **const outer = landing;
    if (__builtin_setjmp(here)) {
        landing = outer;
        return false;
    }
    landing = here;
    function(a, b, c, d, e, f, g, h, i);
    landing = outer;
    return true;
}

/* Returns only if this thread is in no guarded call. */
void caf_abandon_guarded_call(void) {
    if (landing) __builtin_longjmp(landing, 1);
}
