/* The disk cache. Nothing here can fail a build: any trouble is a miss, or an entry not written. */
#ifndef HRI_COMPILE_CACHE_CACHE_H
#define HRI_COMPILE_CACHE_CACHE_H

#include "base/bytes.h"
#include "base/file.h"
#include "compile/compile.h"
#include "compile/source/headers.h"

enum { HRI_CACHE_SHARDS = 16, HRI_CACHE_SHARD_SIZE = 64 << 20 };

/* The image, if it is there and the headers that it was built from are unchanged; else NULL. With
 * an image it gives the record of those headers, unless `headers` is NULL. */
hri_image *hri_cache_load(hri_digest key, hri_headers **headers);

/* `headers` is NULL if the key alone decides the image. */
void hri_cache_store(hri_digest key, const hri_headers *headers, const hri_image *image);

/* Names and makes the cache's folder, and fails with the reason if a store there would not work. */
hr_status hri_cache_check(hri_path *folder);

#endif
