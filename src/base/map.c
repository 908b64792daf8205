#include "base/map.h"

#include <string.h>

#include "base/alloc.h"

/* FNV-1a, folded so that the low bits depend on all of it. */
static size_t hash(const unsigned char *key, size_t size) {
    uint64_t value = 0xcbf29ce484222325u;
    for (size_t i = 0; i < size; i++)
        value = (value ^ key[i]) * 0x100000001b3u;
    return (size_t)(value ^ (value >> 32));
}

/* The key's entry, or the unused one where it belongs. The table is never more than half full. */
static hri_map_entry *probe(const hri_map *map, const void *key, size_t size) {
    for (size_t i = hash(key, size);; i++) {
        hri_map_entry *entry = &map->entries[i & (map->capacity - 1)];
        if (!entry->key || (entry->key_size == size && memcmp(entry->key, key, size) == 0))
            return entry;
    }
}

static hr_status grow(hri_map *map) {
    hri_map grown = {.count = map->count, .capacity = map->capacity ? map->capacity * 2 : 16};
    grown.entries = hri_alloc(grown.capacity, sizeof *grown.entries);
    if (!grown.entries) return HR_ERROR_OUT_OF_MEMORY;
    for (size_t i = 0; i < map->capacity; i++) {
        const hri_map_entry *entry = &map->entries[i];
        if (entry->key) *probe(&grown, entry->key, entry->key_size) = *entry;
    }
    free(map->entries);
    *map = grown;
    return HR_OK;
}

uintptr_t *hri_map_find(const hri_map *map, const void *key, size_t key_size) {
    if (!map->count) return NULL;
    hri_map_entry *entry = probe(map, key, key_size);
    return entry->key ? &entry->value : NULL;
}

hr_status hri_map_set(hri_map *map, const void *key, size_t key_size, uintptr_t value) {
    if (2 * (map->count + 1) > map->capacity) HRI_TRY(grow(map));
    hri_map_entry *entry = probe(map, key, key_size);
    if (!entry->key) map->count++;
    *entry = (hri_map_entry){key, key_size, value};
    return HR_OK;
}

void hri_map_free(hri_map *map) {
    free(map->entries);
    *map = (hri_map){0};
}
