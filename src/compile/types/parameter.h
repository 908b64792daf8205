/* What a C++ type means as a kernel parameter. */
#ifndef HRI_COMPILE_TYPES_PARAMETER_H
#define HRI_COMPILE_TYPES_PARAMETER_H

#include "compile/signature.h"
#include "compile/types/type.h"

/* What the name of a type may not tell. */
typedef struct hri_type_facts {
    uint32_t size, alignment;   /* 0 if unknown */
    const hri_type *underlying; /* of an enum */
    bool is_plain;              /* it is known to hold no pointer */
} hri_type_facts;

typedef struct hri_parameter_facts {
    hri_type_facts own, element;
    const hri_type *sample; /* of an mdspan: a pack of bytes, as probe.cuh describes */
} hri_parameter_facts;

/* A signature of `count` zeroed parameters. */
hr_status hri_signature_new(size_t count, hri_signature **signature);

/* Fills a zeroed parameter. A type that neither its name nor `facts` explain is a struct. */
hr_status hri_parameter_describe(const hri_type *type, const hri_parameter_facts *facts,
                                 hri_parameter *parameter);

/* The element that the type's name stands for, or all zeros. */
hr_dtype hri_type_dtype(const hri_type *type);

/* If the type is a span whose layout is certain, fills `layout` and gives its element type. */
const hri_type *hri_span_recognise(const hri_type *type, const hri_parameter_facts *facts,
                                   hri_span_layout *layout, uint32_t *size);

#endif
