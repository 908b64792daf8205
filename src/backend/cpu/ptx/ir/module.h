/* A parsed module, and a kernel linked with all that it can reach. */
#ifndef HRI_PTX_MODULE_H
#define HRI_PTX_MODULE_H

#include <pthread.h>

#include "backend/cpu/ptx/ir/code.h"
#include "backend/cpu/ptx/ptx.h"
#include "base/map.h"
#include "base/ptx_lexer.h"

typedef struct ptx_function {
    ptx_instructions code;
    ptx_values values;
    ptx_indexes lists; /* of operands */
    uint32_t cluster[3];
    ptx_indexes parameter_offsets, parameter_sizes; /* of a kernel */
    ptx_indexes variable_starts;                    /* in its frame, as far as they are known */
    uint32_t parameter_bytes, frame_size, frame_alignment, max_threads;
    bool is_entry;
    char unsupported[128]; /* the first feature that it uses and the interpreter lacks */
    uint32_t unsupported_location;
    hri_ptx_kernel *kernel; /* linked when first asked for */
} ptx_function;

typedef struct ptx_symbol {
    ptx_name name;
    ptx_space space;
    bool is_defined, is_weak, is_used, is_address_taken;
    bool is_dynamic; /* shared memory that the launch sizes */
    uint32_t alignment;
    uint32_t alias; /* the symbol that this one stands for, or 0 */
    size_t size;
    char *memory, *allocation; /* of a global or constant variable */
    ptx_function *function;
} ptx_symbol;

typedef struct ptx_position {
    uint32_t file, line, column; /* the file is an index into the module's list */
} ptx_position;

typedef struct ptx_location {
    ptx_position at, inlined_at;
    bool starts_function; /* it stands for the code before the function's first .loc */
} ptx_location;

struct hri_ptx_module {
    char *text;
    HRI_VECTOR(ptx_symbol) symbols; /* the first is unused, as is the first file */
    hri_map exported;               /* name to symbol */
    hri_map by_name;                /* the same for every symbol, of which the first wins */
    HRI_VECTOR(ptx_name) files;
    HRI_VECTOR(ptx_location) locations;
    pthread_mutex_t lock; /* over linking */
};

typedef enum ptx_region_kind {
    PTX_REGION_ARGUMENT,
    PTX_REGION_VARIABLE,
    PTX_REGION_DYNAMIC_SHARED,
    PTX_REGION_FRAME,
    PTX_REGION_PARAMETERS,
    PTX_REGION_ALLOCATION,
    PTX_REGION_HEAP,
    PTX_REGION_HOST_PAGE,
} ptx_region_kind;

/* A stretch of memory that one pointer may range over. */
typedef struct ptx_region {
    uint64_t begin, size; /* generic addresses */
    uint8_t kind, space;  /* the space is global, shared or local */
    bool is_read_only, is_freed;
    bool is_unwatched; /* the check for races passes over it */
    uint32_t index;    /* of the parameter or symbol */
} ptx_region;

/* Each register records its origin, which is where its pointers came from: one of the first three,
 * a region's index, or an anchor. The kernel's variables and frames follow these, and then the
 * launch's arrays. */
enum {
    PTX_NO_ORIGIN,
    PTX_UNKNOWN_ORIGIN,
    PTX_MIXED_ORIGIN, /* each thread has its own */
    PTX_FIRST_REGION,
    PTX_DYNAMIC_SHARED_ORIGIN = PTX_FIRST_REGION,
    PTX_PARAMETERS_ORIGIN,
    PTX_STACK_ORIGIN,
    PTX_FIXED_REGIONS
};

/* An anchor is this bit, with the value that a pointer had when it was loaded from memory. The
 * pointer belongs to whatever lies there. The bit alone says that the value has been lost. */
#define PTX_ANCHOR (UINT64_C(1) << 63)

static inline uint64_t ptx_anchor(uint64_t value) {
    return (int64_t)value >= 4096 ? value | PTX_ANCHOR : PTX_NO_ORIGIN;
}

static inline bool ptx_is_region(uint64_t origin) {
    return (int64_t)origin >= PTX_FIRST_REGION;
}

/* In a kernel, every symbol and fixed frame has become a PTX_NUMBER whose `index` is its origin. */
struct hri_ptx_kernel {
    hri_ptx_kernel_info info;
    const hri_ptx_module *module;
    ptx_instructions code;
    ptx_values values;
    ptx_indexes lists;
    HRI_VECTOR(ptx_region) regions; /* indexed by origin */
    hri_map entries;                /* by symbol: where its function starts */
    uint32_t start, parameter_bytes;
    uint32_t stack_start; /* in local memory, after the fixed frames */
    uint32_t stack_scale; /* the bytes that a frame takes here, for each that it takes on a GPU */
    uint8_t grains[2];    /* its smallest access to global and to shared memory, up to 4 bytes */
    bool is_recursive;
    bool is_asynchronous;   /* it has bulk copies or wgmma */
    bool polls;             /* its blocks may wait for each other */
    bool has_wide_variable; /* it uses a variable that could hold a pointer */
};

/* For maps by symbol. The address of a symbol's name is its key. */
#define PTX_KEY(module, symbol) \
    (const void *)&(module)->symbols.items[symbol].name.text, sizeof(char *)

/* About what a call of a recursive function takes of a GPU's stack: its variables, the return
 * address, and a few of its registers. */
static inline uint32_t ptx_gpu_frame_bytes(const ptx_instruction *enter) {
    return (uint32_t)ptx_round_up(enter->frame.size + 8 + enter->frame.count / 4, 8);
}

hr_status hri_ptx_parse(hri_ptx_module *module, size_t size);
void hri_ptx_free_function(ptx_function *function);

/* Puts the basic blocks in the order in which threads are to run them, and finds the temporaries.
 * On entry, `next` and `target` index `labels`, which gives positions in the code. */
hr_status hri_ptx_arrange(ptx_function *function, const uint32_t *labels);

/* Also turns each value that the code does not use into the number 0. */
hr_status hri_ptx_find_temporaries(ptx_function *function);

/* marks.c. The first runs before any two values share a column. */
hr_status hri_ptx_mark_addresses(ptx_function *function);
void hri_ptx_mark_accesses(hri_ptx_kernel *kernel);

hr_status hri_ptx_link(const hri_ptx_module *module, uint32_t symbol, hri_ptx_kernel **kernel);
void hri_ptx_free_kernel(hri_ptx_kernel *kernel);

/* Whether `folder` is part of the path of the position's file. */
bool hri_ptx_is_under(const hri_ptx_module *module, ptx_position position, const char *folder);

/* Writes " at FILE:LINE", for the user's own code where there is any; or nothing. Returns whether
 * the line is the user's. */
bool hri_ptx_describe_location(const hri_ptx_module *module, uint32_t location, char *text,
                               size_t size);

#endif
