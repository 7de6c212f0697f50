/* The ops of bodies.rs, as a C programmer would write them. */
#define _GNU_SOURCE
#include <math.h>
#include <stddef.h>
#include <stdint.h>

typedef __float128 quad;
typedef struct { quad scale, shift; } affine;
typedef struct { quad re, im; } complex_quad;
typedef struct { uint64_t count; quad mean, m2; } moments;

#define BODY(name, T) \
    static inline T name##_of(T a, T b); \
    void body_##name(T *restrict out, const T *restrict a, const T *restrict b, size_t n) { \
        for (size_t i = 0; i < n; i++) out[i] = name##_of(a[i], b[i]); \
    } \
    static inline T name##_of(T a, T b)

BODY(built_in_sum, quad) { return a + b; }
BODY(sum, quad) { return a + b; }
BODY(divide, quad) { return a / b; }
BODY(root, quad) { return sqrtf128(a); }
BODY(fused, quad) { return fmaf128(a, b, a); }
BODY(scaled_add, quad) { return a + 0.3Q * b; }
BODY(branch, quad) { return a < b ? a + b : a * b; }
BODY(affine, affine) { return (affine){b.scale * a.scale, b.scale * a.shift + b.shift}; }

BODY(complex, complex_quad) {
    return (complex_quad){a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
}

BODY(moments, moments) {
    if (b.count == 0) return a;
    uint64_t count = a.count + b.count;
    quad delta = b.mean - a.mean, step = delta * ((quad)b.count / (quad)count);
    return (moments){count, a.mean + step, a.m2 + b.m2 + delta * step * (quad)a.count};
}

#ifdef SLEEF
#include <sleefquad.h>

#define IN_SLEEF(name, function, operands, level, lanes, isa) \
    void sleef_##level##_##name(Sleef_quad *out, Sleef_quad *as, Sleef_quad *bs, size_t n) { \
        for (size_t i = 0; i < n; i += lanes) { \
            Sleef_quadx##lanes a = Sleef_loadq##lanes##_##isa(as + i), b = Sleef_loadq##lanes##_##isa(bs + i); \
            Sleef_storeq##lanes##_##isa(out + i, Sleef_##function##q##lanes##_u05##isa operands); \
        } \
    }
#define ALL_IN_SLEEF(...) \
    IN_SLEEF(divide, div, (a, b), __VA_ARGS__) IN_SLEEF(root, sqrt, (a), __VA_ARGS__) \
    IN_SLEEF(fused, fma, (a, b, a), __VA_ARGS__)

#ifdef __AVX2__
ALL_IN_SLEEF(avx2, 4, avx2)
#endif
#ifdef __AVX512F__
ALL_IN_SLEEF(avx512, 8, avx512f)
#endif
#endif
