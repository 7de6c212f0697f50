/* libgcc's arithmetic and conversions, and glibc's correctly rounded functions. */
#define _GNU_SOURCE
#include <fenv.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef _Float128 quad;
typedef unsigned __int128 u128;

static u128 bits(quad x) { u128 r; memcpy(&r, &x, 16); return r; }

static quad extreme(quad a, quad b, int greatest) {
    if (a != a || b != b) return a + b;
    int a_is_less = a == b ? signbit(a) != 0 : a < b;
    return a_is_less == greatest ? b : a;
}

#define MAP(name, value) \
    void oracle_##name(quad *out, const quad *as, const quad *bs, const quad *cs, size_t n) { \
        for (size_t i = 0; i < n; i++) { quad a = as[i], b = bs[i], c = cs[i]; out[i] = value; } \
    }

MAP(add, a + b) MAP(sub, a - b) MAP(mul, a * b) MAP(div, a / b) MAP(rem, fmodf128(a, b))
MAP(sqrt, sqrtf128(a)) MAP(sqrt_of_square, sqrtf128(a * a)) MAP(mul_add, fmaf128(a, b, c))
MAP(minimum, extreme(a, b, 0)) MAP(maximum, extreme(a, b, 1))
MAP(compare, (a < b) + 2 * (a <= b) + 4 * (a == b) + 8 * (a > b) + 16 * (a >= b))
MAP(floor, floorf128(a)) MAP(ceil, ceilf128(a)) MAP(trunc, truncf128(a))
MAP(round, roundf128(a)) MAP(round_ties_even, rintf128(a)) MAP(next_up, nextupf128(a))
MAP(via_f64, (double)a) MAP(via_f32, (float)a)
MAP(via_i64, fabsf128(a) < 0x1p63 ? (long)a : 0)
MAP(via_i128, fabsf128(a) < 0x1p127 ? (__int128)a : 0)
MAP(from_u128, bits(a)) MAP(from_i128, (__int128)bits(a))

void oracle_parse(quad *out, const char *text) { *out = strtof128(text, NULL); }

void oracle_print(char *out, size_t size, const char *format, const quad *x) {
    strfromf128(out, size, format, *x);
}

void oracle_set_rounding(int mode) { fesetround((int[]){FE_TONEAREST, FE_UPWARD, FE_DOWNWARD, FE_TOWARDZERO}[mode]); }
