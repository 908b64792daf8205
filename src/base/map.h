/* A hash table from byte strings to integers or pointers. Keys are borrowed, and never removed. */
#ifndef HRI_BASE_MAP_H
#define HRI_BASE_MAP_H

#include "base/status.h"

typedef struct hri_map_entry {
    const void *key; /* NULL in an unused entry */
    size_t key_size;
    uintptr_t value;
} hri_map_entry;

/* Zero is empty. */
typedef struct hri_map {
    hri_map_entry *entries;
    size_t count, capacity;
} hri_map;

/* The key's value, which the caller may change until the next hri_map_set; or NULL. */
uintptr_t *hri_map_find(const hri_map *map, const void *key, size_t key_size);

/* Adds the key, or replaces its value. */
hr_status hri_map_set(hri_map *map, const void *key, size_t key_size, uintptr_t value);

void hri_map_free(hri_map *map);

#endif
