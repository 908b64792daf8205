/* Rings of structs that hold their own links. A list is the link that no struct holds. */
#ifndef HRI_BASE_LIST_H
#define HRI_BASE_LIST_H

#include <stdbool.h>
#include <stddef.h>

/* Zero is an empty list, and a link that is in no list. */
typedef struct hri_link {
    struct hri_link *previous, *next;
} hri_link;

#define HRI_HOLDER(link, type, member) ((type *)(void *)((char *)(link) - offsetof(type, member)))

/* The link after `link`, which may be the list itself; or NULL at the end. */
static inline hri_link *hri_list_next(const hri_link *list, const hri_link *link) {
    // NOLINTNEXTLINE(clang-analyzer-unix.Malloc): it cannot follow a link that has left its list
    return link->next == list ? NULL : link->next;
}

static inline hri_link *hri_list_first(const hri_link *list) {
    return hri_list_next(list, list);
}

static inline void hri_list_append(hri_link *list, hri_link *link) {
    *link = (hri_link){list->previous ? list->previous : list, list};
    list->previous = link->previous->next = link;
}

/* Does nothing to a link that is in no list. */
static inline void hri_list_remove(hri_link *link) {
    if (!link->next) return;
    link->previous->next = link->next;
    link->next->previous = link->previous;
    *link = (hri_link){0};
}

/* Removes and gives the first link, or NULL. */
static inline hri_link *hri_list_take(hri_link *list) {
    hri_link *first = hri_list_first(list);
    if (first) hri_list_remove(first);
    return first;
}

/* Moves all of `from` to the end of `list`. */
static inline void hri_list_move(hri_link *list, hri_link *from) {
    hri_link *first = hri_list_first(from), *last = from->previous;
    if (!first) return;
    first->previous = list->previous ? list->previous : list;
    first->previous->next = first;
    last->next = list;
    list->previous = last;
    *from = (hri_link){0};
}

/* Declares `each`, a pointer to each struct in turn. The body must not remove it. */
#define HRI_EACH(type, each, list, member)                          \
    for (hri_link *each##_link = hri_list_first(list); each##_link; \
         each##_link = hri_list_next(list, each##_link))            \
        /* NOLINTNEXTLINE(bugprone-macro-parentheses) */            \
        for (type *each = HRI_HOLDER(each##_link, type, member); each; each = NULL)

#endif
