/* Each instruction's result at its edges, as the PTX ISA gives it. */
#include "trial.h"

typedef struct example {
    const char *instructions;
    uint64_t result, first, second, third;
} example;

#define R1 " %r0, %r1"
#define R2 " %r0, %r1, %r2"
#define R3 " %r0, %r1, %r2, %r3"
#define D1 " %d0, %d1"
#define D2 " %d0, %d1, %d2"
#define D3 " %d0, %d1, %d2, %d3"
#define H2 " %h0, %h1, %h2"
#define H3 " %h0, %h1, %h2, %h3"
#define TEST_R " %p0, %r1, %r2"

#define ONES UINT64_MAX
#define ONES32 UINT32_MAX
#define TOP (UINT64_C(1) << 63)
#define TOP32 0x80000000
#define NEGATIVE(n) (-(uint64_t)(n))
#define NEGATIVE32(n) (-(uint32_t)(n))

/* The bits of floats and doubles. */
#define ONE 0x3f800000
#define TWO 0x40000000
#define THREE 0x40400000
#define TINY 0x30800000 /* 2^-30 */
#define INFINITE 0x7f800000
#define ANY_NAN 0xffc00001
#define GPU_NAN 0x7fffffff
#define ONE64 0x3ff0000000000000
#define THREE64 0x4008000000000000
#define NAN64 0x7ff8000000000000

static const example integers[] = {
    {"add.sat.s32" R2, 0x7fffffff, 0x7fffffff, 1, 0},
    {"sub.sat.s32" R2, TOP32, TOP32, 1, 0},
    {"add.u16" H2, 1, 0xffff, 2, 0},
    {"mul.hi.s32" R2, ONES32, ONES32, 2, 0},
    {"mul.hi.u32" R2, 1, ONES32, 2, 0},
    {"mul.hi.u64" D2, ONES - 1, ONES, ONES, 0},
    {"mul.hi.s64" D2, ONES, ONES, 2, 0},
    {"mul.hi.s16" H2, 0xffff, 0x1ffff, 2, 0},
    {"mul.wide.s16 %r0, %h1, %h2", NEGATIVE32(6), 0xfffe, 0x70003, 0},
    {"mul.wide.s32 %d0, %r1, %r2", NEGATIVE(6), NEGATIVE(2), 3, 0},
    {"mad.wide.u32 %d0, %r1, %r2, %d3", 0x1ffffffff, ONES32, 2, 1},
    {"mad.hi.sat.s32" R3, 0x7fffffff, TOP32, TOP32, 0x7fffffff},
    {"mul24.lo.s32" R2, NEGATIVE32(2), 0x7fffffff, 2, 0},
    {"mul24.hi.u32" R2, 0xfffffe00, ONES32, ONES32, 0},
    {"mad24.lo.u32" R3, 11, 0x1000002, 3, 5},
    {"div.s32" R2, NEGATIVE32(2), NEGATIVE(7), 3, 0},
    {"div.s32" R2, TOP32, TOP32, ONES, 0},
    {"div.s32" R2, ONES32, 7, 0, 0},
    {"div.u32" R2, ONES32, 7, 0, 0},
    {"rem.u32" R2, ONES32, 7, 0, 0},
    {"rem.s32" R2, ONES32, NEGATIVE(7), 3, 0},
    {"rem.s32" R2, 0, TOP32, ONES, 0},
    {"div.s64" D2, TOP, TOP, ONES, 0},
    {"rem.s64" D2, 0, TOP, ONES, 0},
    {"div.s64" D2, ONES, NEGATIVE(7), 0, 0},
    {"div.s64" D2, ONES, 7, 0, 0},
    {"rem.u64" D2, ONES, 7, 0, 0},
    {"div.s16" H2, 0xfffe, 0x1fff9, 0x10003, 0},
    {"min.s16" H2, 0x8000, 0x8000, 1, 0},
    {"max.u16" H2, 5, 0x10001, 5, 0},
    {"abs.s32" R1, TOP32, TOP32, 0, 0},
    {"abs.s16 %h0, %h1", 2, 0xfffe, 0, 0},
    {"neg.s64" D1, ONES, 1, 0, 0},
    {"sad.s32" R3, 15, NEGATIVE(2), 3, 10},
    {"sad.u32" R3, ONES32 - 4, NEGATIVE(2), 3, 0},
    {"dp4a.s32.u32" R3, NEGATIVE32(240), 0xff000102, 0xff000304, 4},
    {"dp2a.hi.u32.s32" R3, 1, 0x00020001, 0x01ff7777, 0},
    {"add.cc.u32 %r4, %r1, %r2; addc.cc.u32 %r5, %r1, 0; addc.u32 %r0, 5, 0", 6, ONES32, 1, 0},
    {"sub.cc.u64 %d4, %d1, %d2; subc.u64 %d0, 5, 1", 3, 1, 2, 0},
    {"mad.lo.cc.u32 %r4, %r1, %r1, %r1; madc.hi.u32 %r0, %r1, %r1, 0", ONES32, ONES32, 0, 0},
    {"add.s32 %r0, %r1, (1 << 4) + 3 * -2", 11, 1, 0, 0},
    {"add.s32 %r0, 0x10U, 010; add.s32 %r0, %r0, 0b11", 27, 0, 0, 0},
};

static const example bits[] = {
    {"shl.b32" R2, 0, 1, 32, 0},
    {"shr.u32" R2, 0, ONES32, 33, 0},
    {"shr.s32" R2, ONES32, TOP32, 1000, 0},
    {"shl.b64 %d0, %d1, %r2", 0, 1, 64, 0},
    {"shr.s64 %d0, %d1, %r2", ONES, TOP, ONES32, 0},
    {"shr.u16 %h0, %h1, %r2", 0x7fff, ONES, 1, 0},
    {"shr.s16 %h0, %h1, %r2", 0xffff, 0x8000, 20, 0},
    {"shf.l.wrap.b32" R3, 0x0000002f, 0xf0000000, 2, 36},
    {"shf.l.clamp.b32" R3, 7, 7, 9, 99},
    {"shf.r.wrap.b32" R3, 7, 7, 9, 32},
    {"shf.r.clamp.b32" R3, 9, 7, 9, 32},
    {"not.b32" R1, 0xfffffff0, 15, 0, 0},
    {"cnot.b16 %h0, %h1", 1, 0x10000, 0, 0},
    {"lop3.b32" R3 ", 0x1b", 0xffffff1b, 0xf0, 0xcc, 0xaa},
    {"popc.b64 %r0, %d1", 64, ONES, 0, 0},
    {"clz.b32" R1, 32, 0, 0, 0},
    {"clz.b64 %r0, %d1", 62, 2, 0, 0},
    {"bfind.u32" R1, ONES32, 0, 0, 0},
    {"bfind.s32" R1, 2, NEGATIVE(8), 0, 0},
    {"bfind.shiftamt.u64 %r0, %d1", 61, 4, 0, 0},
    {"bfind.shiftamt.s32" R1, ONES32, ONES, 0, 0},
    {"brev.b32" R1, 0xc0000001, 0x80000003, 0, 0},
    {"brev.b64" D1, TOP, 1, 0, 0},
    {"fns.b32" R3, 3, 0xaaaaaaaa, 3, 1},
    {"fns.b32" R3, 1, 0xaaaaaaaa, 2, ONES},
    {"fns.b32" R3, ONES32, 0xaaaaaaaa, 2, 0},
    {"bfe.u32" R3, 0x23, 0x1234, 0x104, 8},
    {"bfe.s32" R3, NEGATIVE32(8), 0x80, 4, 4},
    {"bfe.s32" R3, ONES32, TOP32, 40, 4},
    {"bfe.s32" R3, 0, ONES32, 4, 0},
    {"bfe.u64 %d0, %d1, 60, 200", 15, ONES, 0, 0},
    {"bfi.b32 %r0, %r1, %r2, %r3, 8", 0xb1111111, 0xab, 0x11111111, 28},
    {"bfi.b64 %d0, %d1, %d2, 64, 8", 5, ONES, 5, 0},
    {"bmsk.wrap.b32" R2, 6, 33, 2, 0},
    {"bmsk.clamp.b32" R2, 0xfffffff0, 4, 40, 0},
    {"szext.wrap.s32" R2, ONES32, 3, 34, 0},
    {"szext.clamp.u32" R2, ONES32, ONES32, 34, 0},
    {"prmt.b32" R3, 0xff008811, 0x44332211, 0x88776655, 0xf870},
    {"prmt.b32.f4e" R3, 0x55443322, 0x44332211, 0x88776655, 5},
    {"prmt.b32.b4e" R3, 0x66778811, 0x44332211, 0x88776655, 0},
    {"prmt.b32.ecr" R3, 0x33332211, 0x44332211, 0x88776655, 2},
    {"mov.b64 %d0, {%r1, %r2}", 0x200000001, 1, 2, 0},
    {"mov.b64 {_, %r0}, %d1", 2, 0x200000001, 0, 0},
    {"mov.b32 %r0, {%h1, %h2}", 0x00020001, 0x70001, 2, 0},
    {"mov.b64 {%h4, %h5, %h0, %h6}, %d1", 3, 0x0004000300020001, 0, 0},
};

static const example floats[] = {
    {"add.rn.f32" R2, ONE, ONE, TINY, 0},
    {"add.rp.f32" R2, ONE + 1, ONE, TINY, 0},
    {"sub.rz.f32" R2, ONE - 1, ONE, TINY, 0},
    {"sub.rm.f32" R2, TOP32, ONE, ONE, 0},
    {"sub.f32" R2, GPU_NAN, INFINITE, INFINITE, 0},
    {"add.f32" R2, 3, 1, 2, 0},
    {"add.ftz.f32" R2, 0, 1, 2, 0},
    {"mul.ftz.f32" R2, TOP32, 0x80800000, 0x3f000000, 0},
    {"add.sat.f32" R2, ONE, ONE, ONE, 0},
    {"add.sat.f32" R2, 0, ANY_NAN, ONE, 0},
    {"mul.rz.f32" R2, INFINITE - 1, INFINITE - 1, TWO, 0},
    {"fma.rn.f32" R3, 0x28800000, ONE + 1, ONE + 1, TOP32 + ONE + 2},
    {"fma.rp.f64" D3, ONE64 + 3, ONE64 + 1, ONE64 + 1, 0},
    {"div.rn.f32" R2, 0x3eaaaaab, ONE, THREE, 0},
    {"div.rz.f32" R2, 0x3eaaaaaa, ONE, THREE, 0},
    {"div.approx.f32" R2, 0, 0x7f000000, 0x7f000000, 0},
    {"div.full.f32" R2, ONE, 0x7f000000, 0x7f000000, 0},
    {"rcp.rp.f64" D1, 0x3fd5555555555556, THREE64, 0, 0},
    {"sqrt.rp.f32" R1, 0x3fb504f4, TWO, 0, 0},
    {"sqrt.rn.f32" R1, GPU_NAN, TOP32 + ONE, 0, 0},
    {"rsqrt.approx.f32" R1, 0x3f000000, 0x40800000, 0, 0},
    {"rsqrt.approx.ftz.f32" R1, INFINITE, 1, 0, 0},
    {"ex2.approx.f32" R1, 0x41000000, THREE, 0, 0},
    {"lg2.approx.f32" R1, ONE, TWO, 0, 0},
    {"sin.approx.f32" R1, GPU_NAN, INFINITE, 0, 0},
    {"cos.approx.f32" R1, ONE, 0, 0, 0},
    {"tanh.approx.f32" R1, ONE, INFINITE, 0, 0},
    {"min.f32" R2, ONE, ANY_NAN, ONE, 0},
    {"max.f32" R2, ONE, ONE, ANY_NAN, 0},
    {"min.f32" R2, GPU_NAN, ANY_NAN, ANY_NAN, 0},
    {"min.NaN.f32" R2, GPU_NAN, ONE, ANY_NAN, 0},
    {"min.f32" R2, TOP32, TOP32, 0, 0},
    {"min.f32" R2, TOP32, 0, TOP32, 0},
    {"max.f32" R2, 0, TOP32, 0, 0},
    {"max.f64" D2, 0, 0, TOP, 0},
    {"max.f64" D2, ONE64, NAN64, ONE64, 0},
    {"neg.f32" R1, TOP32, 0, 0, 0},
    {"abs.ftz.f32" R1, 0, TOP32 + 1, 0, 0},
    {"copysign.f32" R2, TOP32 + TWO, TOP32, TWO, 0},
    {"testp.subnormal.f32 %p0, %r1", 1, TOP32 + 1, 0, 0},
    {"testp.normal.f64 %p0, %d1", 1, 0, 0, 0},
    {"testp.finite.f32 %p0, %r1", 0, INFINITE, 0, 0},
    {"testp.notanumber.f64 %p0, %d1", 1, NAN64, 0, 0},
    {"add.f32 %r0, 1.5, 0f3FC00000", THREE, 0, 0, 0},
    {"add.f64 %d0, 4e0, -0d3FF0000000000000", THREE64, 0, 0, 0},
    {"add.f16" H2, 0x3c00, 0x3c00, 0x1000, 0},
    {"add.f16x2" R2, 0x7c004000, 0x7bff3c00, 0x7bff3c00, 0},
    {"mul.ftz.f16" H2, 0x8000, 0x8400, 0x3800, 0},
    {"sub.f16" H2, 0x7fff, 0x7c00, 0x7c00, 0},
    {"fma.rn.relu.f16" H3, 0, 0xbc00, 0x3c00, 0},
    {"fma.rn.sat.f16" H3, 0x3c00, 0x4000, 0x4000, 0},
    {"fma.rn.bf16x2" R3, 0x40a04000, 0x40003f80, 0x40003f80, 0x3f803f80},
    {"fma.rn.bf16" H3, 0x3fc3, 0x3f82, 0x3fc0, 0},
    {"fma.rn.bf16" H3, 0x3fc1, 0x3f81, 0x3fc0, 0x8001},
    {"neg.bf16x2" R1, 0xbf803f80, 0x3f80bf80, 0, 0},
    {"max.f16x2" R2, 0x3c000000, 0x7e008000, 0x3c000000, 0},
    {"ex2.approx.f16 %h0, %h1", 0x4400, 0x4000, 0, 0},
};

static const example comparisons[] = {
    {"setp.lt.s32" TEST_R, 1, ONES, 0, 0},
    {"setp.lo.u32" TEST_R, 0, ONES, 0, 0},
    {"setp.ge.s64 %p0, %d1, %d2", 0, TOP, 0, 0},
    {"setp.eq.b16 %p0, %h1, %h2", 1, 0x10001, 1, 0},
    {"setp.gt.s16 %p0, %h1, %h2", 0, 0x8000, 1, 0},
    {"setp.ne.f32" TEST_R, 0, ANY_NAN, ONE, 0},
    {"setp.neu.f32" TEST_R, 1, ANY_NAN, ONE, 0},
    {"setp.equ.f32" TEST_R, 1, ANY_NAN, ONE, 0},
    {"setp.ltu.f32" TEST_R, 0, ONE, ONE, 0},
    {"setp.leu.f32" TEST_R, 1, ONE, ONE, 0},
    {"setp.gtu.f32" TEST_R, 1, TWO, ONE, 0},
    {"setp.geu.f32" TEST_R, 0, ONE, TWO, 0},
    {"setp.ge.f32" TEST_R, 0, ANY_NAN, ONE, 0},
    {"setp.nan.f64 %p0, %d1, %d2", 1, 0, NAN64, 0},
    {"setp.eq.ftz.f32" TEST_R, 1, 1, TOP32, 0},
    {"setp.lt.f16x2 %p1|%p0, %r1, %r2", 1, 0x00003c00, 0x3c000000, 0},
    {"setp.eq.u32 %p1, 1, 2; setp.gt.and.u32 %p2|%p0, %r1, %r2, !%p1", 1, 1, 2, 0},
    {"set.lt.f32.s32" R2, ONE, 1, 2, 0},
    {"set.lt.u32.f32" R2, ONES32, ONE, TWO, 0},
    {"set.eq.f16x2.f16x2" R2, 0x3c000000, 0x40003c00, 0x40004000, 0},
    {"slct.b32.f32" R3, 1, 1, 2, TOP32},
    {"slct.b32.s32" R3, 2, 1, 2, TOP32},
};

static const example conversions[] = {
    {"cvt.s64.s8 %d0, %r1", ONES, 0x1ff, 0, 0},
    {"cvt.u32.s16 %r0, %h1", 0xffff8000, 0x8000, 0, 0},
    {"cvt.s8.u32" R1, 0xffffff80, 0x180, 0, 0},
    {"cvt.u8.u32 %h0, %r1", 0x80, 0x180, 0, 0},
    {"cvt.sat.u8.s32" R1, 0, ONES, 0, 0},
    {"cvt.sat.s32.u64 %r0, %d1", 0x7fffffff, ONES, 0, 0},
    {"cvt.sat.s16.s32 %h0, %r1", 0x8000, TOP32, 0, 0},
    {"cvt.rzi.s32.f32" R1, 0x7fffffff, 0x4f000000, 0, 0},
    {"cvt.rzi.s32.f32" R1, TOP32, TOP32 + INFINITE, 0, 0},
    {"cvt.rzi.s32.f32" R1, 0, ANY_NAN, 0, 0},
    {"cvt.rzi.u32.f32" R1, 0, TOP32 + ONE, 0, 0},
    {"cvt.rzi.u32.f32" R1, ONES32, INFINITE, 0, 0},
    {"cvt.rzi.u8.f32" R1, 255, 0x44000000, 0, 0},
    {"cvt.rzi.s64.f32 %d0, %r1", TOP, ANY_NAN, 0, 0},
    {"cvt.rzi.s32.f64 %r0, %d1", TOP32, NAN64, 0, 0},
    {"cvt.rzi.u64.f64" D1, ONES, 0x43f0000000000000, 0, 0},
    {"cvt.rzi.s64.f64" D1, TOP - 1, 0x43e0000000000000, 0, 0},
    {"cvt.rni.s32.f32" R1, 2, 0x40200000, 0, 0},
    {"cvt.rmi.s32.f32" R1, ONES32, TOP32 + 1, 0, 0},
    {"cvt.rmi.ftz.s32.f32" R1, 0, TOP32 + 1, 0, 0},
    {"cvt.rpi.f32.f32" R1, TOP32, 0xbf000000, 0, 0},
    {"cvt.rni.f16.f16 %h0, %h1", 0x4000, 0x3e00, 0, 0},
    {"cvt.rn.f32.u32" R1, 0x4f800000, ONES32, 0, 0},
    {"cvt.rz.f32.u32" R1, 0x4f7fffff, ONES32, 0, 0},
    {"cvt.rm.f32.u32" R1, 0, 0, 0, 0},
    {"cvt.rm.f64.u64" D1, 0, 0, 0, 0},
    {"cvt.rp.f32.u64 %r0, %d1", 0x5f000001, TOP + 1, 0, 0},
    {"cvt.rm.f32.s32" R1, 0xcb800001, NEGATIVE(0x1000001), 0, 0},
    {"cvt.rn.f32.s16 %r0, %h1", TOP32 + ONE, 0xffff, 0, 0},
    {"cvt.rp.f32.f64 %r0, %d1", ONE + 1, ONE64 + 1, 0, 0},
    {"cvt.sat.f32.f32" R1, 0, ANY_NAN, 0, 0},
    {"cvt.ftz.f64.f32 %d0, %r1", 0, 1, 0, 0},
    {"cvt.rn.f16.f32 %h0, %r1", 0x7c00, 0x477ff000, 0, 0},
    {"cvt.rz.f16.f32 %h0, %r1", 0x7bff, 0x7f000000, 0, 0},
    {"cvt.rm.f16.f32 %h0, %r1", 0x8001, TOP32 + 1, 0, 0},
    {"cvt.rn.f16.f32 %h0, %r1", 0x7fff, ANY_NAN, 0, 0},
    {"cvt.rn.f16.f64 %h0, %d1", 0x3c01, 0x3ff0020000000001, 0, 0},
    {"cvt.rn.f16.s32 %h0, %r1", 0xe800, NEGATIVE(2049), 0, 0},
    {"cvt.rn.bf16.u64 %h0, %d1", 0x5f01, TOP + (TOP >> 8) + 1, 0, 0},
    {"cvt.rz.bf16.f32 %h0, %r1", 0x3f80, ONE + 0xffff, 0, 0},
    {"cvt.rn.f16x2.f32" R2, 0x3c004000, ONE, TWO, 0},
    {"cvt.rn.relu.bf16x2.f32" R2, 0x00004000, TOP32 + ONE, TWO, 0},
    {"cvt.f32.bf16 %r0, %h1", ONE, 0x13f80, 0, 0},
    {"cvt.rna.tf32.f32" R1, ONE + 0x2000, ONE + 0x1000, 0, 0},
};

static const example memory[] = {
    {"ld.s8 %d0, [%d9+8]", NEGATIVE(128), 0x180, 0, 0},
    {"ld.u8 %r0, [%d9+9]", 0x81, 0x8180, 0, 0},
    {"ld.global.nc.L1::no_allocate.s16 %r0, [%d9+10]", 0xffff8000, TOP32, 0, 0},
    {"st.u8 [%d9+9], %d2; ld.volatile.u64 %d0, [%d9+8]", 0x110211, 0x111111, 0x302, 0},
    {"mov.b64 %d0, %d9; ld.v2.u64 {%d0, %d4}, [%d0+16]; add.u64 %d0, %d0, %d4", 5, 0, 2, 3},
    {".local .align 16 .b8 x[16]; st.local.v4.u16 [x+8], {%h1, %h2, %h3, 4}; ld.local.u64 %d0, "
     "[x+8]",
     0x0004000300020001, 1, 2, 3},
    {".shared .u32 s; cvta.shared.u64 %d4, s; isspacep.shared %p0, %d4", 1, 0, 0, 0},
    {".local .u32 x; cvta.local.u64 %d4, x; isspacep.global %p0, %d4", 0, 0, 0, 0},
    {".const .u32 c; cvta.const.u64 %d4, c; isspacep.const %p0, %d4", 1, 0, 0, 0},
    {"atom.inc.u32 %r4, [%d9+8], %r2; ld.u32 %r0, [%d9+8]", 0, 5, 5, 0},
    {"atom.dec.u32 %r4, [%d9+8], %r2; ld.u32 %r0, [%d9+8]", 5, 0, 5, 0},
    {"red.min.s32 [%d9+8], %r2; ld.u32 %r0, [%d9+8]", ONES32, 5, ONES, 0},
    {"red.release.sys.max.u64 [%d9+8], %d2; ld.acquire.sys.u64 %d0, [%d9+8]", ONES, 5, ONES, 0},
    {"atom.cas.b16 %h4, [%d9+8], %h2, %h3; ld.u32 %r0, [%d9+8]", 0x10009, 0x10005, 0x70005, 9},
    {"atom.cas.b64 %d0, [%d9+8], %d2, %d3; ld.u64 %d4, [%d9+8]; add.u64 %d0, %d0, %d4", 10, 5, 6,
     9},
    {"red.global.add.f32 [%d9+8], %r2; ld.u32 %r0, [%d9+8]", 0, 1, 2, 0},
    {".shared .u32 s; st.shared.u32 [s], %r1; red.shared.add.f32 [s], %r2; ld.shared.u32 %r0, [s]",
     3, 1, 2, 0},
    {"red.add.noftz.f16x2 [%d9+8], %r2; ld.u32 %r0, [%d9+8]", 0x40000003, 0x3c000001, 0x3c000002,
     0},
    {"red.add.noftz.bf16 [%d9+8], %h2; ld.u32 %r0, [%d9+8]", 0x74000, 0x73f80, 0x3f80, 0},
    {".shared .align 16 .b8 s[16]; cp.async.cg.shared.global [s], [%d9+16], 16; cp.async.wait_all;"
     "ld.shared.u64 %d0, [s+8]",
     3, 1, 2, 3},
    {".shared .u64 s; st.shared.u64 [s], -1; cp.async.ca.shared.global [s], [%d9+8], 8, %r2;"
     "cp.async.commit_group; cp.async.wait_group 0; ld.shared.u64 %d0, [s]",
     0xffffff, ONES, 3, 0},
    {"griddepcontrol.wait; prefetch.global.L2 [%d9]; fence.acq_rel.gpu; mov.b32 %r0, WARP_SZ", 32,
     0, 0, 0},
};

static const example *examples;
static size_t example_count;

static void check_examples(void) {
    for (const example *e = examples; e < examples + example_count; e++) {
        _Alignas(16) uint64_t row[1][4] = {{0, e->first, e->second, e->third}};
        evaluate(e->instructions, row, 1);
        if (row[0][0] != e->result)
            fail_msg("%s of 0x%jx, 0x%jx, 0x%jx gave 0x%jx, not 0x%jx", e->instructions, e->first,
                     e->second, e->third, row[0][0], e->result);
    }
}

#define TABLE_TEST(name, table)                \
    TEST(name) {                               \
        examples = table;                      \
        example_count = HRI_COUNT(table);      \
        for_each_vector_width(check_examples); \
    }

TABLE_TEST(integer_arithmetic_wraps_and_saturates, integers)
TABLE_TEST(shifts_and_fields_clamp_their_counts, bits)
TABLE_TEST(floats_round_flush_and_saturate, floats)
TABLE_TEST(comparisons_know_signs_and_nans, comparisons)
TABLE_TEST(conversions_round_and_saturate, conversions)
TABLE_TEST(loads_extend_and_atomics_combine, memory)

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(integer_arithmetic_wraps_and_saturates),
        cmocka_unit_test(shifts_and_fields_clamp_their_counts),
        cmocka_unit_test(floats_round_flush_and_saturate),
        cmocka_unit_test(comparisons_know_signs_and_nans),
        cmocka_unit_test(conversions_round_and_saturate),
        cmocka_unit_test(loads_extend_and_atomics_combine),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
