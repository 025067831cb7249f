/* Four doubles that compiled code treats as one value, on the compiler's vector extensions.
 *
 * The rows of a small graph's product are too short for the compiler to vectorise their loops, and
 * it would not reorder a sum to do so. With lanes the order is written out. Arithmetic operators
 * work lane by lane. lanes.pxd declares these functions for Cython.
 */
#pragma once
#include <stdint.h>
#ifdef __AVX2__
#include <immintrin.h>
#endif

#define LANES 4
#define LANEWISE static inline __attribute__((always_inline))

typedef double lanes_t __attribute__((vector_size(32)));
typedef int64_t lane_bits_t __attribute__((vector_size(32)));
typedef double unaligned_lanes_t __attribute__((vector_size(32), aligned(8)));

LANEWISE lanes_t lanes_spread(double a) { return (lanes_t){a, a, a, a}; }
LANEWISE lanes_t lanes_of(double a, double b, double c, double d) { return (lanes_t){a, b, c, d}; }
LANEWISE lanes_t lanes_load(const double *at) { return *(const unaligned_lanes_t *)at; }
LANEWISE void lanes_store(double *at, lanes_t a) { *(unaligned_lanes_t *)at = a; }
LANEWISE lanes_t lanes_absolute(lanes_t a) { return (lanes_t)((lane_bits_t)a & INT64_MAX); }
LANEWISE double lanes_total(lanes_t a) { return (a[0] + a[2]) + (a[1] + a[3]); }

LANEWISE lanes_t lanes_select(lane_bits_t where, lanes_t yes, lanes_t no) {
    return (lanes_t)((where & (lane_bits_t)yes) | (~where & (lane_bits_t)no));
}

LANEWISE lanes_t lanes_if_equal(lanes_t a, lanes_t b, lanes_t yes, lanes_t no) {
    return lanes_select((lane_bits_t)(a == b), yes, no);
}

LANEWISE lanes_t lanes_if_above(lanes_t a, lanes_t b, lanes_t yes, lanes_t no) {
    return lanes_select((lane_bits_t)(a > b), yes, no);
}

#ifdef __AVX2__
LANEWISE lanes_t lanes_fused(lanes_t a, lanes_t b, lanes_t c) { return _mm256_fmadd_pd(a, b, c); }
LANEWISE lanes_t lanes_larger(lanes_t a, lanes_t b) { return _mm256_max_pd(a, b); }
LANEWISE lanes_t lanes_root(lanes_t a) { return _mm256_sqrt_pd(a); }
#else
LANEWISE lanes_t lanes_fused(lanes_t a, lanes_t b, lanes_t c) { return a * b + c; }
LANEWISE lanes_t lanes_larger(lanes_t a, lanes_t b) { return lanes_if_above(a, b, a, b); }
LANEWISE lanes_t lanes_root(lanes_t a) {
    for (int lane = 0; lane < LANES; lane++) a[lane] = __builtin_sqrt(a[lane]);
    return a;
}
#endif

LANEWISE double lanes_largest(lanes_t a) {
    a = lanes_larger(a, (lanes_t){a[2], a[3], a[0], a[1]});
    return a[0] > a[1] ? a[0] : a[1];
}

/* Returns an address that the compiler must keep whole. Intel's processors split an addition from
 * base + index in two, so several loads near one place are cheaper from its address. */
LANEWISE const double *lanes_pinned(const double *at) {
    __asm__("" : "+r"(at));
    return at;
}

/* Four rows of four lanes. */
typedef struct { lanes_t a, b, c, d; } tile_t;

LANEWISE tile_t lanes_transposed(lanes_t a, lanes_t b, lanes_t c, lanes_t d) {
#ifdef __AVX2__
    /* Recent processors interleave whole numbers twice as fast as doubles. */
    lanes_t even_ab = (lanes_t)_mm256_unpacklo_epi64((__m256i)a, (__m256i)b);
    lanes_t odd_ab = (lanes_t)_mm256_unpackhi_epi64((__m256i)a, (__m256i)b);
    lanes_t even_cd = (lanes_t)_mm256_unpacklo_epi64((__m256i)c, (__m256i)d);
    lanes_t odd_cd = (lanes_t)_mm256_unpackhi_epi64((__m256i)c, (__m256i)d);
    return (tile_t){
        _mm256_insertf128_pd(even_ab, _mm256_castpd256_pd128(even_cd), 1),
        _mm256_insertf128_pd(odd_ab, _mm256_castpd256_pd128(odd_cd), 1),
        _mm256_permute2f128_pd(even_ab, even_cd, 0x31),
        _mm256_permute2f128_pd(odd_ab, odd_cd, 0x31),
    };
#else
    return (tile_t){
        {a[0], b[0], c[0], d[0]}, {a[1], b[1], c[1], d[1]},
        {a[2], b[2], c[2], d[2]}, {a[3], b[3], c[3], d[3]},
    };
#endif
}

/* Returns 2^n, given a double whose last bits are those of the whole number n. */
LANEWISE lanes_t lanes_power_of_two(lanes_t shifted) {
    typedef uint64_t unsigned_t __attribute__((vector_size(32)));
    return (lanes_t)(((unsigned_t)shifted + 1023) << 52);
}
