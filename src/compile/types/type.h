/* C++ names and types as trees, from a mangled name or from a declaration. */
#ifndef HRI_COMPILE_TYPES_TYPE_H
#define HRI_COMPILE_TYPES_TYPE_H

#include "base/alloc.h"
#include "base/text.h"

enum { HRI_MAX_TYPE_DEPTH = 256 };

typedef enum hri_type_kind {
    HRI_TYPE_NAME,      /* `text`, in the scope `inner` if there is one; built-in types too */
    HRI_TYPE_INSTANCE,  /* the template `inner`, with the arguments `items` */
    HRI_TYPE_QUALIFIED, /* `inner`, which is `text`: "const", "volatile" or "__restrict__" */
    HRI_TYPE_POINTER,   /* to `inner`; `text` is "*", "&" or "&&" */
    HRI_TYPE_ARRAY,     /* of `inner`; `text` is the extent */
    HRI_TYPE_FUNCTION,  /* takes `items`, and returns `inner` */
    HRI_TYPE_LITERAL,   /* `text` (digits, after an 'n' if negative), of type `inner` */
    HRI_TYPE_ADDRESS,   /* of the entity `inner` */
    HRI_TYPE_PACK       /* `items` */
} hri_type_kind;

typedef struct hri_type {
    hri_type_kind kind;
    const char *text; /* borrowed, with no NUL */
    size_t length;
    const struct hri_type *inner;
    const struct hri_type **items;
    size_t count, capacity;
    struct hri_type *older; /* in its pool */
} hri_type;

/* Owns the nodes of some trees. Zero is empty. */
typedef struct hri_type_pool {
    hri_type *newest;
    hr_status status; /* tells a lack of memory from a name that was not understood */
} hri_type_pool;

/* Gives NULL if memory runs out. */
hri_type *hri_type_new(hri_type_pool *pool, hri_type_kind kind, const char *text, size_t length,
                       const hri_type *inner);
hri_type *hri_type_name(hri_type_pool *pool, const char *name);

/* These two fail if a node given is NULL, so that a parser need not check each step. */
hri_type *hri_type_wrap(hri_type_pool *pool, hri_type_kind kind, const char *text,
                        const hri_type *inner);
bool hri_type_append(hri_type_pool *pool, hri_type *list, const hri_type *item);

/* Returns the pool's status. */
hr_status hri_type_pool_free(hri_type_pool *pool);

bool hri_type_has_text(const hri_type *type, const char *text);

/* Whether it is that qualified name, or an instance of that template. Unnamed namespaces, and the
 * inline ones that CCCL versions itself with, are left out here and in printing. */
bool hri_type_is(const hri_type *type, const char *qualified_name);

/* The outermost scope of a name, or the name itself. */
const hri_type *hri_type_root(const hri_type *name);

/* Without const and the like. Sets `*is_const` if it passes a const, unless that is NULL. */
const hri_type *hri_type_unqualified(const hri_type *type, bool *is_const);

/* The value of a literal that is not negative. */
bool hri_type_number(const hri_type *literal, uint64_t *number);

/* Appends it as C++. A tree that is absurdly large is cut short with "...". */
void hri_type_print(const hri_type *type, hri_text *text);

typedef struct hri_entity {
    const hri_type *name;       /* NULL if the name is not mangled, or not understood */
    const hri_type *parameters; /* a pack; NULL for a variable, or if they are not understood */
} hri_entity;

/* Reads an Itanium-mangled name, which must outlive the pool. */
hri_entity hri_demangle(hri_type_pool *pool, const char *lowered_name);

#endif
