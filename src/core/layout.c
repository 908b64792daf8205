/* Programs are compiled against these layouts. A field may be appended to a struct that starts with
 * its size; nothing else may change. */
#include <headrace/headrace.h>

#define AT(type, field, offset) \
    _Static_assert(offsetof(type, field) == (offset), #type "." #field " has moved")
#define SIZE(type, size) _Static_assert(sizeof(type) == (size), #type " has changed its size")

SIZE(hr_dtype, 4);
SIZE(hr_dim, 32);
SIZE(hr_owner, 16);
SIZE(hr_location, 8);
SIZE(hr_extent, 32);
SIZE(hr_memory_counts, 32);
SIZE(hr_advice_state, 32);
SIZE(hr_ipc_descriptor, 192);
SIZE(hr_arg, 24);
AT(hr_arg, as, 8);
SIZE(hr_tensor, 1072);
AT(hr_tensor, dtype, 8);
AT(hr_tensor, device, 24);
AT(hr_tensor, shape, 48);

AT(hr_launch_config, grid, 8);
AT(hr_launch_config, threads, 72);
AT(hr_launch_config, shmem_size, 136);
AT(hr_stream_options, blocking, 8);
AT(hr_event_options, flags, 4);
AT(hr_wrap_options, device, 8);
AT(hr_wrap_options, owner, 24);
AT(hr_resource_options, location, 16);
AT(hr_resource_options, flags, 24);
AT(hr_resource_table, owner, 24);
AT(hr_load_options, name, 8);
AT(hr_compile_options, name_expression_count, 32);
AT(hr_link_options, option_count, 16);
AT(hr_work, target, 40);
AT(hr_work, owner, 80);
AT(hr_work, branch_count, 136);
AT(hr_node_info, name, 56);
AT(hr_node_info, width, 104);
AT(hr_node_info, condition, 168);
AT(hr_capture_options, infer_dependencies, 8);
AT(hr_executable_options, flags, 4);
