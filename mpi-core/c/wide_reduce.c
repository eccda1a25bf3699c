/* Reductions of the floating-point types that Rust lacks. They follow the contract in src/reduce/mod.rs. */
#include <float.h>
#include <stddef.h>
#include <string.h>

#if LDBL_MANT_DIG == 113
typedef long double quad;
#else
typedef __float128 quad;
#endif

/* The x87 format fills 10 of its 16 bytes. The rest is cleared, so that results repeat bit for bit. */
#define EXTENDED_BYTES (LDBL_MANT_DIG == 64 ? 10 : sizeof(long double))

#define KERNEL(name, type, used, result)                                      \
    void name(char *out, const char *left, const char *right, size_t count) { \
        for (size_t at = 0; at < count * sizeof(type); at += sizeof(type)) {  \
            type a, b;                                                        \
            memcpy(&a, left + at, sizeof a);                                  \
            memcpy(&b, right + at, sizeof b);                                 \
            a = result;                                                       \
            memcpy(out + at, &a, used);                                       \
            memset(out + at + (used), 0, sizeof a - (used));                  \
        }                                                                     \
    }

#define COMPLEX_PRODUCT(name, type, used)                                            \
    void name(char *out, const char *left, const char *right, size_t count) {        \
        for (size_t at = 0; at < count * 2 * sizeof(type); at += 2 * sizeof(type)) { \
            type a[2], b[2];                                                         \
            memcpy(a, left + at, sizeof a);                                          \
            memcpy(b, right + at, sizeof b);                                         \
            type real = a[0] * b[0] - a[1] * b[1];                                   \
            type imaginary = a[0] * b[1] + a[1] * b[0];                              \
            memset(out + at, 0, sizeof a);                                           \
            memcpy(out + at, &real, used);                                           \
            memcpy(out + at + sizeof real, &imaginary, used);                        \
        }                                                                            \
    }

#define KERNELS(suffix, type, used)                                                            \
    static type sum_##suffix(type a, type b) {                                                 \
        type sum = a + b;                                                                      \
        return sum == sum ? sum : (type)__builtin_nan("");                                     \
    }                                                                                          \
    KERNEL(mpi_core_sum_##suffix, type, used, sum_##suffix(a, b))                              \
    KERNEL(mpi_core_product_##suffix, type, used, a * b)                                       \
    COMPLEX_PRODUCT(mpi_core_complex_product_##suffix, type, used)                             \
    KERNEL(mpi_core_min_##suffix, type, used, (a != a || __builtin_isless(b, a) ? b : a))      \
    KERNEL(mpi_core_max_##suffix, type, used, (a != a || __builtin_isgreater(b, a) ? b : a))

KERNELS(f80, long double, EXTENDED_BYTES)
KERNELS(f128, quad, sizeof(quad))

/* The sign of the difference, or 0 if they are unordered. */
int mpi_core_compare_f80(const char *left, const char *right) {
    long double a, b;
    memcpy(&a, left, sizeof a);
    memcpy(&b, right, sizeof b);
    return __builtin_isgreater(a, b) - __builtin_isless(a, b);
}
