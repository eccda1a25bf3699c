/* A thread that is older than the runtime can still end a wait, so the wait is no deadlock. */
#include <icaf.h>
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

static icaf_coarray *_Atomic bells;

static void *post_late(void *unused) {
    while (!bells) usleep(1000);
    sleep(2);
    for_rtl_ICAF_POST_EVENT(bells, for_rtl_ICAF_THIS_IMAGE(), 0, NULL);
    return unused;
}

int main(void) {
    pthread_t poster;
    void *own;
    pthread_create(&poster, NULL, post_late, NULL);
    for_rtl_ICAF_INIT(ICAF_INTERFACE);
    bells = for_rtl_ICAF_ALLOC_COINIT(ICAF_VARIABLE_BYTES, &own, NULL);
    for_rtl_ICAF_WAIT_EVENT(bells, 0, 1, NULL);
    pthread_join(poster, NULL);
    for_rtl_ICAF_BARRIER(NULL);
    if (for_rtl_ICAF_THIS_IMAGE() == 1) puts("ok");
    for_rtl_ICAF_FINALIZE();
}
