/* The headers that a source may include, as they were at one moment. The cache uses this record to
 * tell whether an entry is stale. A recipe uses it to build the same text again later. */
#ifndef HRI_COMPILE_SOURCE_HEADERS_H
#define HRI_COMPILE_SOURCE_HEADERS_H

#include "base/alloc.h"
#include "base/bytes.h"
#include "base/file.h"
#include "base/map.h"
#include "base/object.h"
#include "base/string_list.h"

/* So much of the user's headers is kept in memory, the nearest to the source first. */
enum { HRI_KEPT_HEADER_BYTES = 4 << 20 };

/* A recent file may change again with no change to its times, so only its contents can tell. */
typedef enum hri_header_state { HRI_ABSENT, HRI_SETTLED, HRI_RECENT } hri_header_state;

typedef struct hri_header {
    const char *path;
    hri_header_state state;
    bool is_users; /* it is not in the folders of a toolkit */
    hri_digest stamp, contents;
    const char *bytes; /* NULL if they are not kept */
    size_t size;
} hri_header;

/* Counted, and immutable once it is shared. */
typedef struct hri_headers {
    hri_object object;
    const char *folder; /* the current one, or "" if no header was found by a relative path */
    HRI_VECTOR(hri_header) files;
    hri_map by_path; /* the index of each of the user's headers that is present */
    size_t kept_size;
    hri_strings pool;
    bool is_unsure; /* an include is computed, or the code depends on the clock */
} hri_headers;

hr_status hri_headers_new(hri_headers **headers);

/* Copies the path, and the bytes if they are the user's and there is room. */
hr_status hri_headers_add(hri_headers *headers, hri_header file);

/* A file that has just been read. */
hri_header hri_header_of(const char *path, const hri_text *bytes, const struct stat *facts);

/* One of the user's headers that is present, or NULL. */
const hri_header *hri_headers_find(const hri_headers *headers, const char *path);

/* The header's path from the root. */
bool hri_headers_locate(const hri_headers *headers, const char *path, hri_path *full);

/* The header's bytes as they were. Fails if they were not kept, and the file has changed. */
hr_status hri_headers_read(const hri_headers *headers, const hri_header *file, hri_text *bytes);

/* Keeps the bytes that a record lacks, as hri_headers_add does. Fails as hri_headers_read does. */
hr_status hri_headers_fill(hri_headers *headers);

/* Whether the files, or only the user's, are still as the record says. */
bool hri_headers_are_current(const hri_headers *headers, bool only_users);

/* The record as bytes. Saved modules hold these, so the form must stay readable. */
void hri_headers_put(hri_text *out, const hri_headers *headers, bool with_bytes);
hr_status hri_headers_get(hri_reader *in, hri_headers **headers);

#endif
