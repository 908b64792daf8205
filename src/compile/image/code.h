/* What can be told from the bytes of device code. */
#ifndef HRI_COMPILE_IMAGE_CODE_H
#define HRI_COMPILE_IMAGE_CODE_H

#include "compile/image/symbol_list.h"

/* The first line of PTX that is built for the interpreter, whose library calls no GPU has. */
#define HRI_CPU_BANNER "// Compiled by Headrace for the CPU device\n"

typedef struct hri_code_facts {
    hr_code_kind kind;
    bool is_listed; /* the symbols could be read */
    bool needs_link;
    bool has_mutable_globals;
    uint64_t most_shared; /* of any kernel of a cubin, with what the system takes */
    char undefined[256];  /* the lowered name of a symbol that a link must supply, cut to fit */
} hri_code_facts;

/* Checks that the code is whole, and adds its kernels and variables. A NUL must follow it. */
hr_status hri_code_inspect(const char *code, size_t size, hri_symbol_list *symbols,
                           hri_code_facts *facts);

const char *hri_code_kind_name(hr_code_kind kind);

/* Whether a variable is a string literal, an initialiser, or a constant that CCCL leaves in every
 * module. */
hr_status hri_code_is_incidental(const char *name, bool *result);

/* The readers of each format, and what they report to. */
typedef struct hri_listing {
    hri_symbol_list *symbols;
    hri_code_facts *facts;
} hri_listing;

typedef enum hri_symbol_role { HRI_KERNEL, HRI_VARIABLE, HRI_UNDEFINED } hri_symbol_role;

hr_status hri_listing_add(hri_listing *listing, const char *name, size_t length,
                          hri_symbol_role role);
hr_status hri_elf_list(const char *code, size_t size, hri_listing *listing);
hr_status hri_ptx_list(const char *text, hri_listing *listing);

#endif
