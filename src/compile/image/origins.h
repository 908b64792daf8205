/* Following each of a kernel's pointers back to the parameter or variable that it came from, which
 * is its origin. What a register may hold is found whatever the order of the instructions. */
#ifndef HRI_COMPILE_IMAGE_ORIGINS_H
#define HRI_COMPILE_IMAGE_ORIGINS_H

#include "compile/image/statements.h"
#include "compile/image/symbol_list.h"

enum { HRI_MAX_ORIGINS = 63 };

typedef enum hri_space {
    HRI_GENERIC,
    HRI_GLOBAL,
    HRI_SHARED,
    HRI_LOCAL,
    HRI_CONST,
    HRI_PARAM
} hri_space;

/* Each space's name in PTX. */
extern const char *const hri_space_names[];

hri_space hri_space_of(const hri_statement *statement);

/* A parameter, if its space is HRI_PARAM; otherwise a variable. */
typedef struct hri_origin {
    ptx_name name;
    ptx_name holder; /* what has its address: itself, or a register that image/sharing.h loads */
    hri_space space;
    uint64_t size; /* of a variable; 0 for dynamic shared memory */
    uint64_t alignment;
    size_t parameter;
    int bit; /* its place among those that the kernel uses, or -1 */
} hri_origin;

/* What a register may hold. */
typedef struct hri_pointing {
    uint64_t origins; /* a bit for each; the highest stands for all past the limit */
    bool is_lost;     /* something made of such a pointer that may point anywhere */
    bool is_foreign;  /* something that none of them gave */
} hri_pointing;

typedef struct hri_origins {
    const hri_signature *signature;
    HRI_VECTOR(hri_origin) declared;
    size_t module_count;  /* of those, the first so many lie outside the kernel */
    hri_map outer, inner; /* by name: indexes into `declared` */
    size_t used[HRI_MAX_ORIGINS];
    int used_count;
    HRI_VECTOR(hri_pointing) registers;
    hri_map by_register;
    hri_map widths; /* by the name of a register, or of its family: its bits */
    bool has_changed, minds_foreign;
    bool is_confused; /* the kernel is beyond it, so nothing that it says holds */
} hri_origins;

/* Start from {0}. Comes once for each of a module's variables, before any kernel. */
hr_status hri_origins_declare(hri_origins *self, const hri_item *variable);

/* Replaces what it knows of the last kernel. */
hr_status hri_origins_find(hri_origins *self, const hri_item *kernel,
                           const hri_signature *signature);

void hri_origins_free(hri_origins *self);

/* Of a register, a variable, or an address in brackets. */
hri_pointing hri_pointing_of(hri_origins *self, ptx_name name);

/* What an instruction gives element `index` of its first operand. If the origin is an operand's,
 * `from` is that one; for a selp, the first of the two. Otherwise it is 0. */
hri_pointing hri_result_of(hri_origins *self, const hri_statement *statement,
                           const hri_ptx_operand *operands, size_t count, unsigned index,
                           size_t *from);

static inline const hri_origin *hri_origin_at(const hri_origins *self, int bit) {
    return &self->declared.items[self->used[bit]];
}

/* Whether it is known, before the kernel runs, to point into one origin. */
static inline bool hri_is_certain(hri_pointing pointing) {
    return __builtin_popcountll(pointing.origins) == 1 && !pointing.is_lost && !pointing.is_foreign;
}

/* The bits of a register, or 0 if it is none. */
unsigned hri_width_of(const hri_origins *self, ptx_name name);

/* writes.c: notes in the signatures what each kernel is proven to write, and not to. */
hr_status hri_prove_writes(const char *ptx, const hri_symbol_list *symbols);

#endif
