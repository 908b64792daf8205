/* As much of XLA's foreign function interface, version 0.3, as the handler uses. XLA only appends
 * to these structs. */
#ifndef HRPY_CLASSES_XLA_H
#define HRPY_CLASSES_XLA_H

#include <stddef.h>
#include <stdint.h>

enum { XLA_NEWEST_MINOR = 3, XLA_ASKS_METADATA = 1, XLA_INTERNAL_ERROR = 13 };
enum { XLA_CAN_BE_CAPTURED = 1 };

typedef struct xla_question {
    size_t size;
    int type;
    struct xla_question *next;
    struct xla_metadata *metadata;
} xla_question;

typedef struct xla_head {
    size_t size;
    xla_question *question;
} xla_head;

#define XLA_HEAD(type) {sizeof(type), NULL}

typedef struct xla_version {
    xla_head head;
    int major, minor;
} xla_version;

typedef struct xla_metadata {
    size_t size;
    xla_version version;
    uint32_t traits;
} xla_metadata;

typedef struct xla_error_request {
    xla_head head;
    const char *message;
    int code;
} xla_error_request;

typedef struct xla_context_request {
    xla_head head;
    void *context;
    union {
        void *stream;
        int32_t ordinal;
    };
} xla_context_request;

/* Each function gives an error, or NULL. */
typedef struct xla_api {
    xla_head head;
    xla_version version;
    const void *internal;
    void *(*make_error)(xla_error_request *request);
    void *unused[3];
    void *(*get_stream)(xla_context_request *request);
    void *also_unused[12];
    void *(*get_ordinal)(xla_context_request *request);
} xla_api;

typedef struct xla_buffer {
    xla_head head;
    int dtype;
    void *data;
} xla_buffer;

typedef struct xla_buffers {
    xla_head head;
    int64_t count;
    int *types;
    xla_buffer **items;
} xla_buffers;

typedef struct xla_array {
    int dtype;
    size_t count;
    const void *data;
} xla_array;

typedef struct xla_frame {
    xla_head head;
    const xla_api *api;
    void *context;
    int stage;
    xla_buffers operands, results;
    struct {
        xla_head head;
        int64_t count;
        int *types;
        void **names;
        const xla_array **items;
    } attributes;
} xla_frame;

#endif
