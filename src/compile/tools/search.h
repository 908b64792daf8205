/* Where the compilers and their headers are. Searching loads and remembers nothing. */
#ifndef HRI_COMPILE_TOOLS_SEARCH_H
#define HRI_COMPILE_TOOLS_SEARCH_H

#include "base/file.h"
#include "compile/compile.h"

enum { HRI_MAX_TOOLKIT_INCLUDES = 3 };

typedef struct hri_toolkit_layout hri_toolkit_layout;

/* One installation of NVRTC, with the linker and the headers that came with it. */
typedef struct hri_toolkit {
    hri_path root;
    const hri_toolkit_layout *layout;
    int major;
} hri_toolkit;

typedef enum hri_toolkit_part {
    HRI_TOOLKIT_NVRTC,
    HRI_TOOLKIT_LINKER,
    HRI_TOOLKIT_DEVICE_RUNTIME,
    HRI_TOOLKIT_RUNTIME /* never loaded; its name tells the version of an nvcc beside it */
} hri_toolkit_part;

/* Finds one that has NVRTC or the linker, and whose code the target's driver can load. */
hr_status hri_toolkit_find(const hri_target *target, hri_toolkit_part needed, hri_toolkit *toolkit);

void hri_toolkit_path(const hri_toolkit *toolkit, hri_toolkit_part part, hri_path *path);

/* Whether the toolkit has an include folder with that index, which is below the most. */
bool hri_toolkit_include(const hri_toolkit *toolkit, size_t index, hri_path *path);

/* One header from each package that a whole installation has. */
typedef struct hri_toolkit_header {
    const char *name, *label;
} hri_toolkit_header;

enum { HRI_TOOLKIT_HEADERS = 3 };
extern const hri_toolkit_header hri_toolkit_headers[HRI_TOOLKIT_HEADERS];

/* Where the toolkit would have a file that comes with nvcc. Gives false for too long a path. */
bool hri_toolkit_nvcc_path(const hri_toolkit *toolkit, const char *folder, const char *name,
                           hri_path *path);

bool hri_toolkit_find_header(const hri_toolkit *toolkit, const char *name, hri_path *folder);

/* A folder that has CCCL's cuda/, cub/, thrust/ and nv/, maybe among other headers. */
bool hri_find_cccl(hri_path *folder);

/* An nvcc whose code the target's driver can load, with the installation that it is part of. */
hr_status hri_find_nvcc(const hri_target *target, hri_toolkit *toolkit, hri_path *nvcc);

/* The installation's own ptxas, or else one of its major version; or an empty path. */
void hri_find_ptxas(const hri_toolkit *toolkit, hri_path *ptxas);

/* The C++ compiler that nvcc preprocesses with. */
hr_status hri_find_host_compiler(hri_path *path);

/* The folders of PyTorch's headers, and of Python.h. */
bool hri_find_torch_headers(hri_path *folder);
bool hri_find_python_headers(hri_path *folder);

typedef struct hri_clang_program {
    hri_path path;
    bool is_zig; /* its first argument must be "clang" */
    size_t next; /* where the search goes on */
} hri_clang_program;

/* Finds the next program that may be a usable clang. Start from zero. */
bool hri_find_clang(hri_clang_program *program);

#endif
