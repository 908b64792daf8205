// C = A * transpose(B) in bfloat16, for Hopper. hopper_matmul.py tunes and runs it.
//
// One warpgroup is the producer: it fills a ring of stages in shared memory by TMA. Two are
// consumers: each multiplies 64 rows of every stage by wgmma. All three tensor maps have boxes of
// 64 by 64 and a swizzle of 128 bytes, so any sizes will do.
#include <cuda.h>
#include <cuda_bf16.h>

#ifndef COLUMNS
#define COLUMNS 256 // of a block's tile, which has 128 rows: 128 or 256
#define STAGES 4
#define GROUP 8 // blocks that run together cover so many rows of tiles, to share the L2 cache
#endif

constexpr unsigned BOX = 64 * 64 * 2, STAGE = (2 + COLUMNS / 64) * BOX; // in bytes

__device__ void wait(unsigned barrier, unsigned parity) {
    for (unsigned is_done = 0; !is_done;)
        asm volatile("{ .reg .pred p; mbarrier.try_wait.parity.shared.b64 p, [%1], %2;"
                     "selp.u32 %0, 1, 0, p; }"
                     : "=r"(is_done)
                     : "r"(barrier), "r"(parity)
                     : "memory");
}

__device__ void load(unsigned to, const CUtensorMap &map, int row, int column, unsigned barrier) {
    asm volatile("cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes"
                 " [%0], [%1, {%2, %3}], [%4];" ::"r"(to),
                 "l"(&map), "r"(column), "r"(row), "r"(barrier)
                 : "memory");
}

// Describes rows of 128 swizzled bytes, of which each eight are 1024 bytes apart.
__device__ unsigned long long describe(unsigned address) {
    return (address & 0x3ffff) >> 4 | 1ull << 16 | 64ull << 32 | 1ull << 62;
}

#define SUMS_4(i) "+f"(sums[i]), "+f"(sums[i + 1]), "+f"(sums[i + 2]), "+f"(sums[i + 3])
#define SUMS_16(i) SUMS_4(i), SUMS_4(i + 4), SUMS_4(i + 8), SUMS_4(i + 12)
#define SUMS_64(i) SUMS_16(i), SUMS_16(i + 16), SUMS_16(i + 32), SUMS_16(i + 48)
#define FIRST_64                                                                            \
    "%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15, %16, %17, %18, " \
    "%19, %20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31, %32, %33, %34, %35, " \
    "%36, %37, %38, %39, %40, %41, %42, %43, %44, %45, %46, %47, %48, %49, %50, %51, %52, " \
    "%53, %54, %55, %56, %57, %58, %59, %60, %61, %62, %63"
#define NEXT_64                                                                      \
    ", %64, %65, %66, %67, %68, %69, %70, %71, %72, %73, %74, %75, %76"              \
    ", %77, %78, %79, %80, %81, %82, %83, %84, %85, %86, %87, %88, %89"              \
    ", %90, %91, %92, %93, %94, %95, %96, %97, %98, %99, %100, %101, %102"           \
    ", %103, %104, %105, %106, %107, %108, %109, %110, %111, %112, %113, %114, %115" \
    ", %116, %117, %118, %119, %120, %121, %122, %123, %124, %125, %126, %127"

__device__ void multiply(float (&sums)[COLUMNS / 2], unsigned a, unsigned b, int adds) {
#if COLUMNS == 256
    asm volatile("{ .reg .pred p; setp.ne.b32 p, %130, 0;"
                 "wgmma.mma_async.sync.aligned.m64n256k16.f32.bf16.bf16 {" FIRST_64 NEXT_64
                 "}, %128, %129, p, 1, 1, 0, 0; }"
                 : SUMS_64(0), SUMS_64(64)
                 : "l"(describe(a)), "l"(describe(b)), "r"(adds));
#else
    asm volatile("{ .reg .pred p; setp.ne.b32 p, %66, 0;"
                 "wgmma.mma_async.sync.aligned.m64n128k16.f32.bf16.bf16 {" FIRST_64
                 "}, %64, %65, p, 1, 1, 0, 0; }"
                 : SUMS_64(0)
                 : "l"(describe(a)), "l"(describe(b)), "r"(adds));
#endif
}

__device__ unsigned pack(const float *pair) {
    __nv_bfloat162 both = __floats2bfloat162_rn(pair[0], pair[1]);
    return *reinterpret_cast<unsigned *>(&both);
}

// Writes a consumer's rows box by box, through two boxes of shared memory in turn.
__device__ void store(const float (&sums)[COLUMNS / 2], const CUtensorMap &map, int row, int column,
                      unsigned boxes) {
    const unsigned thread = threadIdx.x % 128, barrier = threadIdx.x / 128;
    const unsigned line = thread / 32 * 16 + thread % 16;
#pragma unroll
    for (int part = 0; part < COLUMNS / 64; part++) {
        const unsigned box = boxes + part % 2 * BOX;
        if (thread == 0) asm volatile("cp.async.bulk.wait_group.read 1;" ::: "memory");
        asm volatile("bar.sync %0, 128;" ::"r"(barrier) : "memory");
#pragma unroll
        for (int i = 0; i < 4; i++) {
            const float *own = sums + 32 * part + 8 * i;
            const unsigned piece = (2 * i + thread % 32 / 16) ^ line % 8;
            asm volatile("stmatrix.sync.aligned.m8n8.x4.shared.b16 [%0], {%1, %2, %3, %4};" ::"r"(
                             box + line * 128 + piece * 16),
                         "r"(pack(own)), "r"(pack(own + 2)), "r"(pack(own + 4)), "r"(pack(own + 6))
                         : "memory");
        }
        asm volatile("fence.proxy.async.shared::cta; bar.sync %0, 128;" ::"r"(barrier) : "memory");
        if (thread == 0)
            asm volatile(
                "cp.async.bulk.tensor.2d.global.shared::cta.bulk_group [%0, {%1, %2}], [%3];"
                "cp.async.bulk.commit_group;" ::"l"(&map),
                "r"(column + 64 * part), "r"(row), "r"(box)
                : "memory");
    }
}

// The first row and column of a tile.
__device__ int2 place_of(int tile, int down, int across) {
    const int first = tile / (GROUP * across) * GROUP, within = tile % (GROUP * across);
    const int height = min(GROUP, down - first);
    return {(first + within % height) * 128, within / height * COLUMNS};
}

__global__ void __launch_bounds__(384, 1)
    matmul(const __grid_constant__ CUtensorMap a, const __grid_constant__ CUtensorMap b,
           const __grid_constant__ CUtensorMap c, int m, int n, int k) {
    extern __shared__ char memory[];
    const unsigned stages = (unsigned(__cvta_generic_to_shared(memory)) + 1023) & ~1023u;
    const unsigned outgoing = stages + STAGES * STAGE, full = outgoing + 4 * BOX,
                   empty = full + 8 * STAGES;
    const int down = (m + 127) / 128, across = (n + COLUMNS - 1) / COLUMNS;
    const unsigned consumer = threadIdx.x / 128 - 1;
    if (threadIdx.x < STAGES)
        asm volatile("mbarrier.init.shared.b64 [%0], 1; mbarrier.init.shared.b64 [%1], 2;"
                     "fence.proxy.async.shared::cta;" ::"r"(full + 8 * threadIdx.x),
                     "r"(empty + 8 * threadIdx.x)
                     : "memory");
    __syncthreads();

    unsigned turn = 0;
    if (threadIdx.x < 128) {
        asm volatile("setmaxnreg.dec.sync.aligned.u32 40;");
        for (int tile = blockIdx.x; threadIdx.x == 0 && tile < down * across; tile += gridDim.x) {
            const int2 place = place_of(tile, down, across);
            for (int depth = 0; depth < k; depth += 64, turn++) {
                const unsigned stage = stages + turn % STAGES * STAGE,
                               barrier = full + turn % STAGES * 8;
                wait(empty + turn % STAGES * 8, turn / STAGES % 2 ^ 1);
                asm volatile("mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;" ::"r"(barrier),
                             "r"(STAGE)
                             : "memory");
                for (int i = 0; i < 2; i++)
                    load(stage + i * BOX, a, place.x + 64 * i, depth, barrier);
                for (int i = 0; i < COLUMNS / 64; i++)
                    load(stage + (2 + i) * BOX, b, place.y + 64 * i, depth, barrier);
            }
        }
        return;
    }

    asm volatile("setmaxnreg.inc.sync.aligned.u32 232;");
    const auto give_back = [&](unsigned used) {
        if (threadIdx.x % 128 == 0)
            asm volatile("mbarrier.arrive.shared.b64 _, [%0];" ::"r"(empty + used % STAGES * 8)
                         : "memory");
    };
    float sums[COLUMNS / 2] = {};
    for (int tile = blockIdx.x; tile < down * across; tile += gridDim.x) {
        for (int depth = 0; depth < k; depth += 64, turn++) {
            const unsigned stage = stages + turn % STAGES * STAGE;
            wait(full + turn % STAGES * 8, turn / STAGES % 2);
            asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
#pragma unroll
            for (int i = 0; i < 4; i++)
                multiply(sums, stage + consumer * BOX + 32 * i, stage + 2 * BOX + 32 * i,
                         depth + i);
            // One group stays in flight, so the stage before this one is the one that is free.
            asm volatile("wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 1;" ::
                             : "memory");
            if (depth) give_back(turn - 1);
        }
        asm volatile("wgmma.wait_group.sync.aligned 0;" ::: "memory");
#pragma unroll
        for (float &sum : sums)
            asm volatile("" : "+f"(sum)::"memory"); // no use moves above the wait
        give_back(turn - 1);
        const int2 place = place_of(tile, down, across);
        store(sums, c, place.x + 64 * consumer, place.y, outgoing + consumer * 2 * BOX);
    }
    if (threadIdx.x % 128 == 0) asm volatile("cp.async.bulk.wait_group 0;" ::: "memory");
}
