/* Work: what a node does, with references to all that it uses. */
#ifndef HRI_CORE_WORK_H
#define HRI_CORE_WORK_H

#include "core/order/event.h"
#include "core/order/order.h"
#include "core/tensor/tensor.h"

/* The other library that an operand is from. Zero is none. */
typedef struct hri_producer {
    void *stream;     /* as it was then; NULL if that may be gone */
    unsigned library; /* its number, or 0 */
} hri_producer;

hri_producer hri_producer_of(const hr_tensor *tensor);

/* Counted, and immutable once it is in a graph, so graphs and executables share it. An operand has
 * a tensor only if its bytes have gaps. */
typedef struct hri_work {
    hri_object object;
    hri_command command;
    hr_event *event;
    hr_condition *condition;
    hr_graph *child;         /* only during the call that makes the work */
    hri_handles attached;    /* a child's owners */
    hri_handles launched;    /* executables whose handles a kernel is given */
    hri_origin origin;       /* where it was added, for the race check */
    hri_producer *producers; /* one for each operand; or NULL */
    char *foreign_name;
    void *address;     /* where an allocation's arrives */
    bool is_foreign;   /* another library's */
    bool frees_itself; /* an allocation that the next launch frees, if nothing else has */
    hri_operand operands[];
} hri_work;

/* Copies a command. The caller may change the work until it is in a graph. The kept objects and a
 * kernel's parameters follow the operands. */
hr_status hri_work_from_command(const hri_command *command, hri_work **work);

/* The same, with the allocations that its operands are other names for. */
hr_status hri_work_with_aliases(const hri_command *command, hri_work **work);

/* These give an operand a producer, and each operand that of its twin. */
hr_status hri_work_inherit_producers(hri_work *work, const hri_work *model);
hr_status hri_work_set_producer(hri_work *work, size_t operand, hri_producer producer);

/* Work of a kind that has no command. It may use one buffer, all of which it writes. */
hr_status hri_work_create(int kind, hr_buffer *buffer, hri_work **work);

/* Checks what a user describes, and calls `use` with it. `previous` is the work that it is to
 * replace, or NULL. A host function's owner is taken only if `use` succeeds. */
hr_status hri_with_work(hr_device *device, const hr_work *given, const hri_work *previous,
                        hr_status (*use)(hri_work *work, void *data), void *data);

/* Lists an executable that kernels may launch by its handle, or with NULL takes it off the list. */
hr_status hri_set_launchable(hr_executable *executable, const void *handle);

/* Whether a parameter of a kernel could be a handle, and then its value. */
bool hri_work_handle(const hri_work *work, size_t parameter, uint64_t *handle);
size_t hri_work_parameter_count(const hri_work *work);

const char *hri_kind_name(int kind);

void hri_release_all(hri_handles *objects);
hr_status hri_retain_all(hri_handles *objects, hri_handle_span added);

#endif
