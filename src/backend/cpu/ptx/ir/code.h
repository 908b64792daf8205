/* The form in which code runs: a few kinds of instruction, over columns of 4- or 8-byte values.
 *
 * A column has one lane for each thread of a block. Narrower values lie in the low bits of a 4-byte
 * lane, under bits of no meaning. A predicate is a 4-byte 0 or 1. */
#ifndef HRI_PTX_CODE_H
#define HRI_PTX_CODE_H

#include "backend/cpu/ptx/ir/host_math.h"
#include "base/alloc.h"

enum {
    PTX_WARP = 32,
    PTX_MAX_WARPS = 32,
    PTX_MAX_THREADS = PTX_WARP * PTX_MAX_WARPS,
    PTX_BARRIERS = 16,
    PTX_WARPGROUP = 4, /* warps; each warpgroup has a barrier of its own, after the others */
    PTX_ALL_BARRIERS = PTX_BARRIERS + PTX_MAX_WARPS / PTX_WARPGROUP,
    PTX_MAX_CLUSTER = 16,
    PTX_RANK_SHIFT = 24, /* a shared address of another block has that one's rank, plus 1, there */
    PTX_SOURCES = 4,
    PTX_MAX_PARAMETER_BYTES = 32764,
    PTX_MAX_LOCAL_BYTES = 512 << 10,
    PTX_MAX_SHARED_BYTES = 1 << 20,
    PTX_MAX_STACK_BYTES = 32 << 20,
    PTX_MAX_INSTRUCTIONS = 1 << 24,
    PTX_MAX_ALIGNMENT = 1 << 16,
    PTX_SHARED_START = 1024, /* so that no shared variable has the address 0 */
};

/* Generic addresses of what is not host memory. No host address has these high bits. */
#define PTX_SHARED_WINDOW (UINT64_C(0x1100) << 48)
#define PTX_LOCAL_WINDOW (UINT64_C(0x1200) << 48)
#define PTX_FUNCTION_WINDOW (UINT64_C(0x1300) << 48)

typedef enum ptx_space {
    PTX_GENERIC,
    PTX_GLOBAL,
    PTX_SHARED,
    PTX_LOCAL,
    PTX_CONSTANT,
    PTX_PARAMETER,
    PTX_CODE
} ptx_space;

/* What turns an address in `space` into a generic one. */
static inline uint64_t ptx_window(ptx_space space) {
    return space == PTX_SHARED ? PTX_SHARED_WINDOW : space == PTX_LOCAL ? PTX_LOCAL_WINDOW : 0;
}

static inline bool ptx_is_shared(uint64_t address) {
    return address >> 32 == PTX_SHARED_WINDOW >> 32;
}

/* A shared address with another mark of a rank, which is the rank plus 1; or with 0, none. */
static inline uint64_t ptx_with_rank(uint64_t address, uint64_t mark) {
    return (address & ~(UINT64_C(0xff) << PTX_RANK_SHIFT)) | mark << PTX_RANK_SHIFT;
}

static inline uint64_t ptx_round_up(uint64_t size, uint64_t alignment) {
    return (size + alignment - 1) & ~(alignment - 1);
}

static inline uint64_t ptx_low_bits(unsigned count) {
    return count >= 64 ? UINT64_MAX : (UINT64_C(1) << count) - 1;
}

/* The registers of each of the first four have an x, a y and a z. */
typedef enum ptx_special {
    PTX_TID,
    PTX_NTID = PTX_TID + 3,
    PTX_CTAID = PTX_NTID + 3,
    PTX_NCTAID = PTX_CTAID + 3,
    PTX_LANE_ID = PTX_NCTAID + 3,
    PTX_WARP_ID,
    PTX_LANES_EQUAL,
    PTX_LANES_BELOW,
    PTX_LANES_UP_TO,
    PTX_LANES_ABOVE,
    PTX_LANES_FROM,
    PTX_DYNAMIC_SHARED_SIZE,
    PTX_TOTAL_SHARED_SIZE,
    PTX_CLUSTER_SIZE, /* in blocks: x, y and z */
    PTX_HAS_CLUSTERS = PTX_CLUSTER_SIZE + 3,
} ptx_special;

typedef enum ptx_value_kind {
    PTX_NUMBER,            /* `bits` */
    PTX_REGISTER,          /* lives from one basic block to another */
    PTX_TEMPORARY,         /* does not, so it shares column `index` of its width with others */
    PTX_TRANSFER,          /* cell `index` of a call: the return address, then the arguments */
    PTX_SPECIAL,           /* `index` is a ptx_special */
    PTX_SYMBOL,            /* the address of symbol `index` */
    PTX_FRAME,             /* the address of the function's local variables; with an `index` of 1,
                              it stands for the one that starts at offset `bits` */
    PTX_ARGUMENT,          /* `size` bytes at offset `bits` of the kernel's parameter `index` */
    PTX_ARGUMENTS_ADDRESS, /* the address of the kernel's parameters */
} ptx_value_kind;

/* Value 0 is the number 0, of either width, and stands for "none". */
typedef struct ptx_value {
    uint8_t kind, width;
    uint16_t size;
    uint32_t index;
    uint64_t bits;
} ptx_value;

typedef enum ptx_kind {
    PTX_COMPUTE, /* result = operation(sources), rounded by `mode` */
    PTX_LOAD,    /* result = [sources[0] + offset] */
    PTX_STORE,   /* [sources[0] + offset] = sources[1] */
    PTX_ATOMIC, /* `mode` is a ptx_atomic; sources[2] is the second operand of a compare-and-swap */
    PTX_FENCE,
    PTX_COMMIT_COPIES,
    PTX_AWAIT_COPIES, /* all but the latest sources[0] groups; with a `mode` of 1, every copy */
    PTX_CHECK_INDEX,  /* sources: index, extent, axis */
    PTX_MISALIGNED,   /* the compiler's own check of a pointer has failed */
    PTX_CLOCK,
    PTX_ACTIVE_MASK,
    PTX_IS_IN_SPACE, /* for the constant and parameter spaces, which have no window */
    PTX_HOST_MATH,
    PTX_PRINTF,
    PTX_ASSERT,
    PTX_MALLOC,
    PTX_FREE,
    PTX_SET_CONDITION,
    PTX_LAUNCH_GRAPH,
    PTX_MBARRIER, /* `mode` is a ptx_mbarrier_mode; sources: address, count, bytes */
    PTX_CLUSTER_ARRIVE,
    PTX_GROUP, /* `mode` is a ptx_group_mode; sources[0] is the number that may remain */

    /* Each of these has a list of operands, as well as its sources. */
    PTX_MATRIX,    /* `mode` is a ptx_matrix_mode; sources: address, stride */
    PTX_WGMMA,     /* sources: the descriptors of A and B, and whether to add to the result */
    PTX_BULK_COPY, /* `mode` is a ptx_bulk_mode; sources: target, source, size or mask, mbarrier */
    PTX_TEXTURE,   /* `mode` is a ptx_texture_mode; sources[0] is the handle */

    PTX_ENTER, /* these two bracket a function, and do nothing unless it is recursive */
    PTX_LEAVE,

    /* Each of the rest ends a basic block. Threads carry on at `next`, unless it says otherwise. */
    PTX_JUMP,
    PTX_BRANCH,     /* to `target` where sources[0] is true */
    PTX_CALL,       /* of the function at address sources[0]; `result` gets the return address */
    PTX_COLLECTIVE, /* `mode` is a ptx_collective; sources: members, value, lane, clamp */
    PTX_BARRIER,    /* `mode` is a ptx_barrier_mode; sources: number, thread count, predicate */
    PTX_GRID_BARRIER,
    PTX_SLEEP,
    PTX_TEST_PHASE, /* `mode` is a ptx_phase_mode; sources: address, phase */

    /* These have no `next`. */
    PTX_RETURN, /* to the address in sources[0] */
    PTX_EXIT,
    PTX_TRAP,
} ptx_kind;

static inline bool ptx_ends_block(ptx_kind kind) {
    return kind >= PTX_JUMP;
}

static inline bool ptx_has_next(ptx_kind kind) {
    return kind >= PTX_JUMP && kind < PTX_RETURN;
}

typedef enum ptx_rounding { PTX_NEAREST, PTX_TOWARD_ZERO, PTX_DOWN, PTX_UP } ptx_rounding;

typedef enum ptx_atomic {
    PTX_ATOMIC_ADD,
    PTX_ATOMIC_AND,
    PTX_ATOMIC_OR,
    PTX_ATOMIC_XOR,
    PTX_ATOMIC_EXCHANGE,
    PTX_ATOMIC_COMPARE_SWAP,
    PTX_ATOMIC_INCREMENT,
    PTX_ATOMIC_DECREMENT,
    PTX_ATOMIC_MIN,
    PTX_ATOMIC_MAX,
    PTX_ATOMIC_SIGNED_MIN,
    PTX_ATOMIC_SIGNED_MAX,
    PTX_ATOMIC_ADD_FLOAT,
    PTX_ATOMIC_ADD_HALF,
    PTX_ATOMIC_ADD_BFLOAT,
} ptx_atomic;

typedef enum ptx_collective {
    PTX_SHUFFLE_UP,
    PTX_SHUFFLE_DOWN,
    PTX_SHUFFLE_BUTTERFLY,
    PTX_SHUFFLE_INDEX,
    PTX_WARP_BARRIER,
    PTX_BALLOT,
    PTX_VOTE_ALL,
    PTX_VOTE_ANY,
    PTX_VOTE_UNIFORM,
    PTX_MATCH_ANY,
    PTX_MATCH_ALL,
    PTX_REDUCE, /* `operation` is a ptx_atomic */
} ptx_collective;

/* The lane that `lane` reads in a shuffle; or, if that is out of range, its own plus PTX_WARP. */
static inline uint32_t ptx_shuffle_source(uint32_t mode, uint32_t lane, uint32_t operand,
                                          uint32_t clamp) {
    const uint32_t step = operand % PTX_WARP, segment = clamp >> 8 & (PTX_WARP - 1);
    const int32_t bound = (int32_t)((lane & segment) | (clamp % PTX_WARP & ~segment));
    const int32_t source =
        (int32_t)(mode == PTX_SHUFFLE_UP          ? lane - step
                  : mode == PTX_SHUFFLE_DOWN      ? lane + step
                  : mode == PTX_SHUFFLE_BUTTERFLY ? lane ^ step
                                                  : (lane & segment) | (step & ~segment));
    const bool is_in_range = mode == PTX_SHUFFLE_UP ? source >= bound : source <= bound;
    return is_in_range ? (uint32_t)source : lane + PTX_WARP;
}

typedef enum ptx_barrier_mode {
    PTX_BARRIER_WAIT,
    PTX_BARRIER_ARRIVE,
    PTX_BARRIER_COUNT,
    PTX_BARRIER_ALL,
    PTX_BARRIER_ANY,
} ptx_barrier_mode;

typedef enum ptx_mbarrier_mode {
    PTX_MBARRIER_INIT,
    PTX_MBARRIER_INVALIDATE,
    PTX_MBARRIER_EXPECT,
    PTX_MBARRIER_COMPLETE,
    PTX_MBARRIER_ARRIVE,
    PTX_MBARRIER_DROP,
    PTX_MBARRIER_AFTER_COPIES, /* an arrival, once the thread's copies are over */
} ptx_mbarrier_mode;

/* The fields of an mbarrier's 64 bits, and of the state that an arrival gives, from the lowest:
 * the pending and the expected arrivals, the bytes, the phase, and a mark that it is one. */
enum { PTX_COUNT_BITS = 20, PTX_BYTES_BITS = 22, PTX_PHASE_BIT = 62 };

typedef enum ptx_phase_mode { PTX_PHASE_OF_MBARRIER, PTX_PHASE_OF_CLUSTER } ptx_phase_mode;

typedef enum ptx_group_mode {
    PTX_COMMIT_STORES,
    PTX_AWAIT_STORES,
    PTX_COMMIT_PRODUCTS,
    PTX_AWAIT_PRODUCTS
} ptx_group_mode;

typedef enum ptx_matrix_mode {
    PTX_MULTIPLY,
    PTX_LOAD_FRAGMENT,
    PTX_STORE_FRAGMENT,
    PTX_LOAD_ROWS, /* ldmatrix */
    PTX_STORE_ROWS,
    PTX_TRANSPOSE,
} ptx_matrix_mode;

/* The types of a matrix's elements, in the order of PTX_ELEMENTS. */
typedef enum ptx_element {
    PTX_F16,
    PTX_BF16,
    PTX_TF32,
    PTX_F32,
    PTX_F64,
    PTX_E4M3,
    PTX_E5M2,
    PTX_S8,
    PTX_U8,
    PTX_S4,
    PTX_U4,
    PTX_S32
} ptx_element;

#define PTX_ELEMENTS "f16 bf16 tf32 f32 f64 e4m3 e5m2 s8 u8 s4 u4 s32"

static inline unsigned ptx_element_bits(unsigned element) {
    static const uint8_t bits[] = {16, 16, 32, 32, 64, 8, 8, 8, 8, 4, 4, 32};
    return bits[element];
}

/* Which matrix of D = A * B + C. */
typedef enum ptx_role { PTX_A, PTX_B, PTX_C, PTX_D } ptx_role;

typedef struct ptx_product_form {
    uint8_t m, n_eighths, k;
    uint8_t types[4]; /* by role */
    uint8_t role : 2; /* of a fragment that is loaded or stored */
    uint8_t transposes : 2, negates : 1,
        saturates : 1; /* the first has a bit for A and one for B */
} ptx_product_form;

typedef enum ptx_bulk_mode { PTX_BULK_LOAD, PTX_BULK_STORE } ptx_bulk_mode;

typedef struct ptx_bulk_form {
    uint8_t rank; /* 0 if it has no tensor map */
    bool is_im2col, is_multicast, reduces;
    uint8_t reduction, size; /* a ptx_atomic; and its element's bytes, unless the map gives those */
} ptx_bulk_form;

typedef enum ptx_texture_mode {
    PTX_SAMPLE,
    PTX_GATHER,
    PTX_SURFACE_LOAD,
    PTX_SURFACE_STORE
} ptx_texture_mode;

typedef struct ptx_texture_form {
    uint8_t rank;
    bool is_indexed, has_level, has_gradients;
    uint8_t channel;        /* of a gather */
    uint8_t size, boundary; /* of a surface's element; and 0 to trap, 1 to clamp, 2 for zeros */
} ptx_texture_form;

static inline bool ptx_has_list(ptx_kind kind) {
    return kind >= PTX_MATRIX && kind <= PTX_TEXTURE;
}

typedef struct ptx_instruction {
    uint8_t kind, mode;
    uint16_t operation;
    uint8_t space, size; /* of a memory access */
    uint8_t span;        /* the whole vector's size in its first element's access, otherwise 0 */
    bool is_strong;      /* volatile or atomic: another thread may be waiting on it, or it on one */
    bool is_aligned;     /* a barrier that the whole block must reach at this very instruction */
    bool is_late;        /* the store of an asynchronous copy */

    /* What ir/marks.c finds. */
    bool makes_address : 1; /* its result may become part of an address */
    bool is_indexed : 1;    /* a load whose address is not known before the kernel runs */
    bool is_guess : 1;      /* a load that an atomic operation after it may confirm */
    bool is_sharing : 1;    /* it starts a basic block in which other threads' timing can matter */
    uint16_t phase;         /* the number of barriers that come before it in the code */

    uint32_t result, sources[PTX_SOURCES];
    uint32_t next, target;
    uint32_t location; /* in the module's list */
    union {
        uint64_t offset; /* includes the window of `space` */
        const hri_host_math *math;
        struct {
            uint32_t first, count; /* the registers that PTX_ENTER saves; the first is the frame */
            uint32_t size, alignment;
        } frame;
        struct {
            uint32_t first; /* in the function's lists; the outputs come first */
            uint16_t outputs, inputs;
            union {
                ptx_product_form product;
                ptx_bulk_form bulk;
                ptx_texture_form texture;
            };
        } list;
    };
} ptx_instruction;

typedef HRI_VECTOR(ptx_instruction) ptx_instructions;
typedef HRI_VECTOR(ptx_value) ptx_values;
typedef HRI_VECTOR(uint32_t) ptx_indexes;

#endif
