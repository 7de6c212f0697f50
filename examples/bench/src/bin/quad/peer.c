/* Plain loops on __float128. Narrow operands and results sit at the start of each slot. */
#define _GNU_SOURCE
#include <math.h>
#include <stddef.h>

typedef union { __float128 quad; double f64; long i64; } slot;

#define LOOP(name, field, value) \
    void peer_##name(slot *out, const slot *as, const slot *bs, size_t n) { \
        for (size_t i = 0; i < n; i++) { \
            __float128 a = as[i].quad, b = bs[i].quad; \
            out[i].field = value; \
        } \
    }

LOOP(add, quad, a + b) LOOP(sub, quad, a - b) LOOP(mul, quad, a * b) LOOP(div, quad, a / b)
LOOP(maximum, quad, a > b ? a : b) LOOP(minimum, quad, a < b ? a : b)
LOOP(sqrt, quad, sqrtf128(fabsf128(a))) LOOP(mul_add, quad, fmaf128(a, b, a))
LOOP(rem, quad, fmodf128(a, b)) LOOP(less, i64, a < b) LOOP(equal, i64, a == b)
LOOP(to_f64, f64, a) LOOP(to_i64, i64, a)
LOOP(from_f64, quad, as[i].f64) LOOP(from_i64, quad, as[i].i64)
