/* Conversions to and from the floating-point types that Rust lacks. Each rounds once. */
#include <float.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

typedef float f32;
typedef double f64;
typedef long double f80;
#if LDBL_MANT_DIG == 113
typedef long double f128;
#else
typedef __float128 f128;
#endif
typedef int64_t i64;
typedef __int128 i128;
typedef unsigned __int128 u128;

/* The x87 format fills 10 of its 16 bytes. The rest is cleared. */
#define USED(value) _Generic(value, long double: LDBL_MANT_DIG == 64 ? 10 : sizeof(value), default: sizeof(value))

#define CONVERT(From, To)                                                       \
    void caf_##From##_to_##To(char *to, const char *from, size_t count) {       \
        for (; count > 0; count--, to += sizeof(To), from += sizeof(From)) {    \
            From value;                                                         \
            memcpy(&value, from, sizeof value);                                 \
            To result = (To)value;                                              \
            memcpy(to, &result, USED(result));                                  \
            memset(to + USED(result), 0, sizeof result - USED(result));         \
        }                                                                       \
    }

#define BOTH_WAYS(Wide, Other) CONVERT(Wide, Other) CONVERT(Other, Wide)
#define WITH_NATIVE(Wide) \
    BOTH_WAYS(Wide, f32) BOTH_WAYS(Wide, f64) BOTH_WAYS(Wide, i64) BOTH_WAYS(Wide, i128) BOTH_WAYS(Wide, u128)

WITH_NATIVE(f80)
WITH_NATIVE(f128)
BOTH_WAYS(f80, f128)
