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

void peer_sum(__float128 *total, const __float128 *a, const __float128 *b, size_t n) {
    __float128 sum = 0;
    for (size_t i = 0; i < n; i++) sum += a[i];
    *total = sum;
}

void peer_dot(__float128 *total, const __float128 *a, const __float128 *b, size_t n) {
    __float128 sum = 0;
    for (size_t i = 0; i < n; i++) sum += a[i] * b[i];
    *total = sum;
}

#define FUNCTIONS(each, ...) \
    each(exp, (a), __VA_ARGS__) each(log, (a), __VA_ARGS__) each(pow, (a, b), __VA_ARGS__) \
    each(sin, (a), __VA_ARGS__) each(cos, (a), __VA_ARGS__) each(tan, (a), __VA_ARGS__) \
    each(atan, (a), __VA_ARGS__) each(asin, (a), __VA_ARGS__) each(tanh, (a), __VA_ARGS__)

#define GLIBC(name, operands, ...) LOOP(name, quad, name##f128 operands)
FUNCTIONS(GLIBC)

#ifdef SLEEF
#include <sleefquad.h>

#define SCALAR(name, operands, isa) \
    void sleef_scalar_##name(Sleef_quad *out, Sleef_quad *as, Sleef_quad *bs, size_t n) { \
        for (size_t i = 0; i < n; i++) { \
            Sleef_quad a = as[i], b = bs[i]; \
            out[i] = Sleef_##name##q1_u10##isa operands; \
        } \
    }
#define VECTOR(name, operands, form, lanes, isa) \
    void sleef_##form##_##name(Sleef_quad *out, Sleef_quad *as, Sleef_quad *bs, size_t n) { \
        for (size_t i = 0; i < n; i += lanes) { \
            Sleef_quadx##lanes a = Sleef_loadq##lanes##_##isa(as + i), b = Sleef_loadq##lanes##_##isa(bs + i); \
            Sleef_storeq##lanes##_##isa(out + i, Sleef_##name##q##lanes##_u10##isa operands); \
        } \
    }

#ifdef __FMA__
FUNCTIONS(SCALAR, purecfma)
#else
FUNCTIONS(SCALAR, purec)
#endif
#ifdef __AVX2__
FUNCTIONS(VECTOR, avx2, 4, avx2)
#endif
#ifdef __AVX512F__
FUNCTIONS(VECTOR, avx512, 8, avx512f)
#endif
#endif
