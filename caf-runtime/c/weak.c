/* Symbols that a program may lack. Stable Rust has no weak references. */
#include <stddef.h>
#include <stdint.h>

#define OPTIONAL __attribute__((weak, visibility("default")))

/* An absolute symbol that `caf` defines when it links: its address is gfortran's major version. */
extern char caf_gfortran_major[] OPTIONAL;
extern void _gfortran_random_seed_i4(int *size, void *put, void *get) OPTIONAL;

uintptr_t caf_linked_gfortran_major(void) { return (uintptr_t)caf_gfortran_major; }

/* RANDOM_SEED. A program that lacks it has no generator to seed. */
void caf_random_seed(int *size, void *put) {
    if (_gfortran_random_seed_i4) _gfortran_random_seed_i4(size, put, NULL);
}
