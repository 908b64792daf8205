/* Device headers that the build puts into the library (cmake/embed.cmake). */
#ifndef HRI_COMPILE_EMBEDDED_H
#define HRI_COMPILE_EMBEDDED_H

#include <stddef.h>

typedef struct hri_embedded_file {
    const char *name; /* as an #include spells it */
    const char *text;
    size_t size;
} hri_embedded_file;

extern const hri_embedded_file hri_tensor_header, hri_probe_header;

/* The folders of src/compile/prelude, which its README describes. Each ends with a NULL name. */
extern const hri_embedded_file hri_library_files[], hri_cpu_files[], hri_mended_files[],
    hri_host_files[];

/* Of every file of this layer, so that no cache entry outlives the code that made it. */
extern const char hri_layer_digest[];

#endif
