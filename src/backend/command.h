/* A command: one piece of work for a stream. It lives on its caller's stack. */
#ifndef HRI_BACKEND_COMMAND_H
#define HRI_BACKEND_COMMAND_H

#include <headrace/resource.h>
#include <headrace/tensor.h>

typedef enum hri_command_kind {
    HRI_COMMAND_NOTHING, /* stands for work that the library cannot see */
    HRI_COMMAND_KERNEL,
    HRI_COMMAND_COPY,
    HRI_COMMAND_FILL,
    HRI_COMMAND_HOST,
    HRI_COMMAND_PREFETCH,
    HRI_COMMAND_ALLOCATE,
    HRI_COMMAND_FREE,
    HRI_COMMAND_RECORD,
    HRI_COMMAND_WAIT
} hri_command_kind;

/* Memory that a command reads or writes. */
typedef struct hri_operand {
    uintptr_t begin, end;
    const hr_tensor *tensor; /* the layout within the range, and its producer; or NULL */
    hr_buffer *buffer;       /* kept alive until the command is done; or NULL */
    uint32_t parameter;      /* of a kernel, from 0 */
    bool is_written;
    bool is_read_only;
} hri_operand;

typedef struct hri_kernel_command {
    void *function;
    const char *name;
    uint32_t grid[3]; /* in blocks */
    uint32_t block[3];
    uint32_t cluster[3]; /* zeros if there is none */
    uint32_t shmem_size;
    bool is_cooperative, is_programmatic;
    void *parameters;
    size_t parameters_size;
} hri_kernel_command;

/* `slices` of `rows` of `width` bytes. A pitch counts bytes, and matters only past one row or
 * slice; a slice's pitch is a multiple of a row's. */
typedef struct hri_copy_command {
    void *target;
    const void *source;
    size_t width, rows, slices;
    size_t target_pitches[2], source_pitches[2]; /* of a row, and of a slice */
} hri_copy_command;

struct hri_function;
struct hri_loaded_module;

typedef struct hri_command {
    hri_command_kind kind;
    union {
        hri_kernel_command kernel;
        hri_copy_command copy;
        struct {
            void (*function)(void *data); /* holds up the stream; skipped after a fault */
            void *data;
        } host;
        struct {
            void *target;
            size_t count;
            uint32_t pattern, width;
        } fill;
        struct {
            void *address;
            size_t size;
            hr_location location;
        } prefetch;
        struct {
            void *pool;
            size_t size;
            void **address;
        } allocate;
        struct {
            void *address;
        } free;
        void *event; /* to record, or to wait for */
    };

    const hri_operand *operands;
    size_t operand_count;
    struct hri_loaded_module *module; /* kept alive until the command is done; or NULL */
    hr_kernel *source;                /* of a kernel: what the user launched */
    struct hri_function *function;    /* and its signature on this device */
    bool is_opaque;                   /* it may touch memory beyond its operands */
    bool blocks;     /* it uses the calling thread's memory, so the call waits for it */
    bool is_checked; /* the costly checks are on */
} hri_command;

#endif
