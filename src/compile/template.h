/* Kernel templates, as their text reads. The text only says which instance to build. The compiler
 * then gives that instance's signature, by which the call is checked. */
#ifndef HRI_COMPILE_TEMPLATE_H
#define HRI_COMPILE_TEMPLATE_H

#include "base/alloc.h"
#include "base/string_list.h"
#include "compile/compile.h"

enum { HRI_MAX_TEMPLATE_PARAMETERS = 64 };

/* How an argument of the call gives one of the template's. */
typedef enum hri_deduction {
    HRI_FROM_ELEMENT, /* T *x, hr::tensor<T, 2> x */
    HRI_FROM_PART,    /* complex<T> *x */
    HRI_FROM_RANK,    /* hr::tensor<float, N> x */
    HRI_FROM_SCALAR   /* T x, given a scalar that has a type */
} hri_deduction;

typedef struct hri_deduction_rule {
    hri_deduction from;
    uint32_t slot, argument;
} hri_deduction_rule;

/* One parameter of the template. */
typedef struct hri_template_slot {
    const char *name;
    const char *given;    /* the argument that the user wrote, or NULL */
    const char *fallback; /* its default, or NULL */
} hri_template_slot;

/* Counted and immutable. */
typedef struct hri_template {
    hri_object object;
    const char *name; /* with its namespaces */
    hri_signature
        *signature; /* as it is written; a type that depends on the template has no dtype */
    HRI_VECTOR(hri_template_slot) slots;
    HRI_VECTOR(hri_deduction_rule) rules; /* arrays first, as they win over scalars */
    hri_strings pool;
} hri_template;

/* What a call says of one slot: a dtype, or with only `lanes`, one more than a rank. All zeros if
 * it says nothing. */
typedef hr_dtype hri_deduced;

/* Looks for the template that `name` asks for, with or without arguments. If the name leaves some
 * to a call, it gives `template`. If it names an instance, it appends to `expression`. If it does
 * neither, the source has no such template. */
hr_status hri_template_find(hri_recipe *recipe, const char *name, hri_template **template,
                            hri_text *expression);

/* Appends the name of an instance, or refuses a slot that has no argument. Some dtypes have two C++
 * types, such as long long and long, and `is_second` picks the other. */
hr_status hri_template_spell(const hri_template *template, const hri_deduced *deduced,
                             bool is_second, hri_text *expression);

#endif
