/* MPFR's functions, as the measure of an error in units of the last place. */
#define MPFR_WANT_FLOAT128
#include <mpfr.h>

typedef _Float128 quad;

static void mpfr_log_base(mpfr_t out, mpfr_t x, mpfr_t base, mpfr_rnd_t rounding) {
    mpfr_log(out, base, rounding);
    mpfr_log(base, x, rounding);
    mpfr_div(out, base, out, rounding);
}

static void mpfr_degrees(mpfr_t out, mpfr_t x, mpfr_rnd_t rounding) {
    mpfr_const_pi(out, rounding);
    mpfr_div(out, x, out, rounding);
    mpfr_mul_ui(out, out, 180, rounding);
}

static void mpfr_radians(mpfr_t out, mpfr_t x, mpfr_rnd_t rounding) {
    mpfr_const_pi(out, rounding);
    mpfr_mul(out, x, out, rounding);
    mpfr_div_ui(out, out, 180, rounding);
}

/* A wrong sign, NaN or infinity is an infinite error. */
static double error(mpfr_t exact, quad got, mpfr_t room) {
    const double wrong = __builtin_inf();
    if (mpfr_nan_p(exact) || got != got) return mpfr_nan_p(exact) && got != got ? 0 : wrong;
    if (!mpfr_signbit(exact) != !__builtin_signbit(got)) return wrong;
    quad nearest = mpfr_get_float128(exact, MPFR_RNDN);
    if (__builtin_isinf(nearest) || mpfr_zero_p(exact)) return got == nearest ? 0 : wrong;
    long last_place = mpfr_get_exp(exact) - 113;
    mpfr_set_float128(room, got, MPFR_RNDN);
    mpfr_sub(room, room, exact, MPFR_RNDN);
    mpfr_mul_2si(room, room, last_place < -16494 ? 16494 : -last_place, MPFR_RNDN);
    return __builtin_fabs(mpfr_get_d(room, MPFR_RNDN));
}

#define ERROR(name, function, ...) \
    double error_of_##name(const quad *a, const quad *b, const quad *got) { \
        MPFR_DECL_INIT(x, 160); MPFR_DECL_INIT(y, 160); MPFR_DECL_INIT(exact, 160); \
        mpfr_set_float128(x, *a, MPFR_RNDN); \
        mpfr_set_float128(y, *b, MPFR_RNDN); \
        mpfr_##function(exact, __VA_ARGS__, MPFR_RNDN); \
        return error(exact, *got, x); \
    }
#define SAME(name) ERROR(name, name, x)

SAME(exp) SAME(exp2) ERROR(exp_m1, expm1, x) ERROR(powf, pow, x, y) SAME(cbrt) ERROR(hypot, hypot, x, y)
ERROR(ln, log, x) ERROR(ln_1p, log1p, x) SAME(log2) SAME(log10) ERROR(log, log_base, x, y)
SAME(sin) SAME(cos) SAME(tan) SAME(asin) SAME(acos) SAME(atan) ERROR(atan2, atan2, x, y)
SAME(sinh) SAME(cosh) SAME(tanh) SAME(asinh) SAME(acosh) SAME(atanh)
ERROR(to_degrees, degrees, x) ERROR(to_radians, radians, x)
