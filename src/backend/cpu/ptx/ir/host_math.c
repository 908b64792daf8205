/* CUDA's math library, on the host. Where the C library's double function is less accurate than
 * CUDA promises, or does not exist, the work is done in long double and rounded once. */
#include "backend/cpu/ptx/ir/host_math.h"

#include <math.h>
#include <string.h>

#include "base/status.h"

static const long double pi = 3.14159265358979323846264338327950288L;
static const long double root_of_pi = 1.77245385090551602729816748334114518L;
static const long double root_of_two = 1.41421356237309504880168872420969808L;

/* Newton's method doubles the digits each time, so a step this small was the last one needed. */
static const long double converged = 1e-11L;

static long double sine_of_half_turns(double x) {
    double turn = remainder(x, 2);
    if (fabs(turn) > 0.5) turn = copysign(1, turn) - turn;
    return turn == 0 ? copysign(0, x) : sinl(pi * turn);
}

static long double cosine_of_half_turns(double x) {
    return sinl(pi * (0.5L - fabs(remainder(x, 2))));
}

static long double reciprocal_cube_root(double x) {
    return 1 / cbrtl(x);
}

/* lgamma itself writes a global, which threads would race on. */
static long double log_gamma(double x) {
    int sign = 0;
    return lgammal_r(x, &sign);
}

static long double scaled_erfc(long double x) {
    if (!(x > 12)) return expl(x * x) * erfcl(x);
    long double sum = 1, term = 1;
    for (int k = 1; k < 20; k++) {
        term *= (0.5L - k) / (x * x);
        sum += term;
    }
    return sum / (x * root_of_pi);
}

/* For |y| <= 1/2. */
static long double inverse_erf_near_zero(long double y) {
    long double x = y * root_of_pi / 2, step = 0;
    do {
        step = (erfl(x) - y) * expl(x * x) * root_of_pi / 2;
        x -= step;
    } while (fabsl(step) > converged);
    return x;
}

/* For y <= 1/2. log(erfc) is concave and the first guess is too large, so every step descends. */
static long double inverse_erfc_in_tail(long double y) {
    if (!(y > 0)) return y == 0 ? INFINITY : NAN;
    long double x = sqrtl(-logl(y)), step = 0;
    do {
        long double tail = erfcl(x);
        step = logl(y / tail) * tail * expl(x * x) * root_of_pi / 2;
        x -= step;
    } while (step > converged);
    return x;
}

static long double inverse_erf(double y) {
    if (fabs(y) <= 0.5) return y == 0 ? y : inverse_erf_near_zero(y);
    return copysignl(inverse_erfc_in_tail(1 - fabs(y)), y);
}

static long double inverse_erfc(double y) {
    return y < 0.5 ? inverse_erfc_in_tail(y) : inverse_erf(1 - y);
}

static long double normal_distribution(double x) {
    return erfcl(-x / root_of_two) / 2;
}

static long double inverse_normal_distribution(double p) {
    return 0 - root_of_two * inverse_erfc(2 * p);
}

/* The power series of order 0 or 1. Its terms all have one sign, so nothing cancels. */
static long double modified_bessel(int order, long double x) {
    if (fabsl(x) > 750) return order ? x * INFINITY : INFINITY;
    long double term = order ? x / 2 : 1, sum = term;
    int k = 0;
    do {
        k++;
        term *= x * x / (4 * k * (k + order));
        sum += term;
    } while (fabsl(term) > fabsl(sum) * 1e-20L);
    return sum;
}

static int quotient_bits(double x, double y) {
    int quotient = 0;
    (void)remquo(x, y, &quotient);
    return quotient;
}

#define LIBM_FLOAT(ONE, name) ONE(name##f, float, name##f(x))
#define LIBM(ONE, name) ONE(name, double, name(x)) LIBM_FLOAT(ONE, name)
#define LIBM_LONG(ONE, name) ONE(name, double, name##l(x)) LIBM_FLOAT(ONE, name)
#define LIBM_TWO(TWO, name) \
    TWO(name, double, double, double, name(x, y)) TWO(name##f, float, float, float, name##f(x, y))

/* ONE(name, type, value of x) and TWO(name, result type, type of x, type of y, value). */
// clang-format off
#define FUNCTIONS(ONE, TWO)                                                                       \
    LIBM(ONE, sin) LIBM(ONE, cos) LIBM(ONE, tan) LIBM(ONE, asin) LIBM(ONE, acos) LIBM(ONE, atan)  \
    LIBM(ONE, exp) LIBM(ONE, exp2) LIBM(ONE, expm1) LIBM(ONE, erf)                                \
    LIBM(ONE, log) LIBM(ONE, log2) LIBM(ONE, log1p)                                               \
    LIBM(ONE, sinh) LIBM(ONE, asinh) LIBM(ONE, acosh) LIBM(ONE, atanh)                            \
    LIBM_LONG(ONE, cosh) LIBM_LONG(ONE, tanh) LIBM_LONG(ONE, exp10) LIBM_LONG(ONE, log10)         \
    LIBM_TWO(TWO, pow) LIBM_TWO(TWO, atan2) LIBM_TWO(TWO, hypot)                                  \
    LIBM_TWO(TWO, fmod) LIBM_TWO(TWO, remainder) LIBM_TWO(TWO, nextafter)                         \
    ONE(logb, double, logb(x))                                                                    \
    ONE(cbrt, double, cbrtl(x))                                                                   \
    ONE(rcbrt, double, reciprocal_cube_root(x))                                                   \
    ONE(sinpi, double, sine_of_half_turns(x))                                                     \
    ONE(cospi, double, cosine_of_half_turns(x))                                                   \
    ONE(erfc, double, erfcl(x))                                                                   \
    ONE(erfcx, double, scaled_erfc(x))                                                            \
    ONE(erfinv, double, inverse_erf(x))                                                           \
    ONE(erfcinv, double, inverse_erfc(x))                                                         \
    ONE(normcdf, double, normal_distribution(x))                                                  \
    ONE(normcdfinv, double, inverse_normal_distribution(x))                                       \
    ONE(lgamma, double, log_gamma(x))                                                             \
    ONE(tgamma, double, tgammal(x))                                                               \
    ONE(j0, double, j0l(x))                                                                       \
    ONE(j1, double, j1l(x))                                                                       \
    ONE(y0, double, y0l(x))                                                                       \
    ONE(y1, double, y1l(x))                                                                       \
    ONE(cyl_bessel_i0, double, modified_bessel(0, x))                                             \
    ONE(cyl_bessel_i1, double, modified_bessel(1, x))                                             \
    TWO(jn, double, int, double, x < 0 ? NAN : jn(x, y))                                          \
    TWO(yn, double, int, double, x < 0 ? NAN : yn(x, y))                                          \
    TWO(ldexp, double, double, int, ldexp(x, y))                                                  \
    TWO(remquo, int, double, double, quotient_bits(x, y))
// clang-format on

#define DEFINE_ONE(name, type, value)                                                  \
    static void run_##name(void *result, const void *const *arguments, size_t count) { \
        for (size_t i = 0; i < count; i++) {                                           \
            const type x = ((const type *)arguments[0])[i];                            \
            ((type *)result)[i] = (type)(value);                                       \
        }                                                                              \
    }
#define DEFINE_TWO(name, type, x_type, y_type, value)                                  \
    static void run_##name(void *result, const void *const *arguments, size_t count) { \
        for (size_t i = 0; i < count; i++) {                                           \
            const x_type x = ((const x_type *)arguments[0])[i];                        \
            const y_type y = ((const y_type *)arguments[1])[i];                        \
            ((type *)result)[i] = (type)(value);                                       \
        }                                                                              \
    }
FUNCTIONS(DEFINE_ONE, DEFINE_TWO)

#define ROW_ONE(name, type, value) {#name, sizeof(type), {sizeof(type)}, run_##name},
#define ROW_TWO(name, type, x_type, y_type, value) \
    {#name, sizeof(type), {sizeof(x_type), sizeof(y_type)}, run_##name},
static const hri_host_math functions[] = {FUNCTIONS(ROW_ONE, ROW_TWO)};

const hri_host_math *hri_host_math_find(const char *name, size_t size) {
    for (size_t i = 0; i < HRI_COUNT(functions); i++)
        if (strlen(functions[i].name) == size && memcmp(functions[i].name, name, size) == 0)
            return &functions[i];
    return NULL;
}
