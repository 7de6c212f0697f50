/* The loops of the kernel benchmark, as a C programmer would write them. Each op gives the bits of
 * the Rust op of the same name in cases.rs or user_ops.rs, which the benchmark checks. */

#include <math.h>
#include <stddef.h>
#include <stdint.h>

#define OP(name, T)                                                                                \
    static inline T name(T a, T b);                                                                \
    void name##_apart(T *restrict out, const T *restrict a, const T *restrict b, size_t count) {   \
        for (size_t i = 0; i < count; i++) out[i] = name(a[i], b[i]);                              \
    }                                                                                              \
    void name##_in_place(T *restrict a, const T *restrict b, size_t count) {                       \
        for (size_t i = 0; i < count; i++) a[i] = name(a[i], b[i]);                                \
    }                                                                                              \
    static inline T name(T a, T b)

/* IEEE 754 minimum and maximum, which fmin and fmax are not. gcc 12 turns the obvious tests for NaN
 * and zero into branches, so the peer gets the same branch-free form as the library. */
#define EXTREMES(T, U)                                                                             \
    typedef union { T value; U bits; } T##_bits;                                                   \
    static inline T min_##T(T a, T b) {                                                            \
        T##_bits x = {a < b ? a : b}, y = {b < a ? b : a};                                         \
        return (T##_bits){.bits = x.bits | y.bits}.value;                                          \
    }                                                                                              \
    static inline T max_##T(T a, T b) {                                                            \
        T##_bits x = {a > b ? a : b}, y = {b > a ? b : a}, sign = {-0.0};                          \
        return (T##_bits){.bits = (x.bits | y.bits) ^ ((x.bits ^ y.bits) & sign.bits)}.value;      \
    }
EXTREMES(float, uint32_t)
EXTREMES(double, uint64_t)

/* Ops of a user's own. */

typedef struct { uint64_t scale, shift; } affine;
OP(affine_maps, affine) { return (affine){b.scale * a.scale, b.scale * a.shift + b.shift}; }

#define NORMS(name, N)                                                                             \
    typedef struct { double at[N]; } row##N;                                                       \
    OP(name, row##N) {                                                                             \
        for (int i = 0; i < N; i++) a.at[i] = sqrt(a.at[i] * a.at[i] + b.at[i] * b.at[i]);         \
        return a;                                                                                  \
    }
NORMS(norms, 3)
NORMS(long_norms, 1000)

#define BYTES_MAX(name)                                                                            \
    void name##_apart(uint8_t *restrict out, const uint8_t *a, const uint8_t *b, size_t count) {   \
        for (size_t i = 0; i < 4096 * count; i++) out[i] = a[i] > b[i] ? a[i] : b[i];              \
    }                                                                                              \
    void name##_in_place(uint8_t *restrict a, const uint8_t *b, size_t count) {                    \
        for (size_t i = 0; i < 4096 * count; i++) a[i] = a[i] > b[i] ? a[i] : b[i];                \
    }
BYTES_MAX(bytes_max_by_loop)
BYTES_MAX(bytes_max_built_in)

typedef struct { double count, mean, m2; } moments;
OP(mean_variance, moments) {
    double count = a.count + b.count, delta = b.mean - a.mean;
    double share = count == 0.0 ? 0.0 : b.count / count;
    return (moments){count, a.mean + delta * share, a.m2 + b.m2 + delta * delta * a.count * share};
}

typedef struct { double high, low; } pair;
OP(double_double, pair) {
    double sum = a.high + b.high, part = sum - a.high;
    double error = (a.high - (sum - part)) + (b.high - part) + a.low + b.low, high = sum + error;
    return (pair){high, error - (high - sum)};
}

typedef struct { float at[4][4]; } matrix;
OP(matrix_product, matrix) {
    matrix c = {0};
    for (int i = 0; i < 4; i++)
        for (int k = 0; k < 4; k++)
            for (int j = 0; j < 4; j++) c.at[i][j] += a.at[i][k] * b.at[k][j];
    return c;
}

typedef struct { double value; uint8_t rule; } tagged;
OP(tagged_by_enum, tagged) {
    switch (a.rule) {
    case 0: return (tagged){a.value + b.value, a.rule};
    case 1: return (tagged){min_double(a.value, b.value), a.rule};
    default: return (tagged){max_double(a.value, b.value), a.rule};
    }
}

/* Derived rules. */

typedef struct { uint64_t count; double total, least, most; } cell;
OP(cell_statistics, cell) {
    return (cell){a.count + b.count, a.total + b.total, min_double(a.least, b.least),
                  max_double(a.most, b.most)};
}

typedef struct { float low[3], high[3]; } box;
OP(bounding_box, box) {
    for (int i = 0; i < 3; i++) {
        a.low[i] = min_float(a.low[i], b.low[i]);
        a.high[i] = max_float(a.high[i], b.high[i]);
    }
    return a;
}

typedef struct { double mass; uint32_t level; uint8_t flags; } padded;
OP(padded_struct, padded) {
    return (padded){a.mass + b.mass, a.level > b.level ? a.level : b.level, a.flags | b.flags};
}

typedef struct { uint32_t votes, rank; double payload; } vote;
OP(choice_by_keys, vote) {
    return b.votes > a.votes || (b.votes == a.votes && b.rank < a.rank) ? b : a;
}

typedef struct { double total[1000], most[1000]; } profile;
void long_arrays_apart(profile *restrict out, const profile *restrict a, const profile *restrict b,
                       size_t count) {
    for (size_t i = 0; i < count; i++) {
        for (int j = 0; j < 1000; j++) out[i].total[j] = a[i].total[j] + b[i].total[j];
        for (int j = 0; j < 1000; j++) out[i].most[j] = max_double(a[i].most[j], b[i].most[j]);
    }
}
void long_arrays_in_place(profile *restrict a, const profile *restrict b, size_t count) {
    for (size_t i = 0; i < count; i++) {
        for (int j = 0; j < 1000; j++) a[i].total[j] += b[i].total[j];
        for (int j = 0; j < 1000; j++) a[i].most[j] = max_double(a[i].most[j], b[i].most[j]);
    }
}

/* Built-in ops. The located and quad extremes ignore NaN and -0, which the library can't. */

OP(f64_sum, double) { return a + b; }
OP(f64_max, double) { return max_double(a, b); }
OP(u8_sum, uint8_t) { return a + b; }

/* gcc 12 fuses the steps of a complex product even at -ffp-contract=off, which changes its bits. */
#if __has_builtin(__builtin_assoc_barrier)
#define ROUNDED __builtin_assoc_barrier
#else
#define ROUNDED
#endif
#define COMPLEX_PRODUCT(T)                                                                         \
    (T){ROUNDED(a.re * b.re) - ROUNDED(a.im * b.im), a.re * b.im + a.im * b.re}
#define MIN_LOC (b.value < a.value || (b.value == a.value && b.index < a.index) ? b : a)

typedef struct { double re, im; } complex_double;
OP(complex_product, complex_double) { return COMPLEX_PRODUCT(complex_double); }

typedef struct { double value; int32_t index; } located;
OP(f64_min_loc, located) { return MIN_LOC; }

/* Quads inside other elements. */

#ifdef __SIZEOF_FLOAT128__
typedef __float128 quad;
#else
typedef long double quad;
#endif

typedef struct { quad norm2; double worst; } residual;
OP(quad_in_struct, residual) { return (residual){a.norm2 + b.norm2, max_double(a.worst, b.worst)}; }

typedef struct { quad total, least, most; } range;
OP(three_quad_rules, range) {
    return (range){a.total + b.total, a.least < b.least ? a.least : b.least,
                   a.most > b.most ? a.most : b.most};
}

typedef struct { quad re, im; } complex_quad;
OP(complex_quad_sum, complex_quad) { return (complex_quad){a.re + b.re, a.im + b.im}; }
OP(complex_quad_product, complex_quad) { return COMPLEX_PRODUCT(complex_quad); }
OP(complex_quad_max, complex_quad) { return b.re > a.re || (b.re == a.re && b.im > a.im) ? b : a; }

typedef struct { quad value; uint64_t index; } located_quad;
OP(quad_min_loc, located_quad) { return MIN_LOC; }
