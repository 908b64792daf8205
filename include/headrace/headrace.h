/* Headrace's C API. <headrace/types.h> has the rules that every call follows. */
#ifndef HEADRACE_HEADRACE_H
#define HEADRACE_HEADRACE_H

#include <headrace/buffer.h>
#include <headrace/check.h>
#include <headrace/completion.h>
#include <headrace/context.h>
#include <headrace/copy.h>
#include <headrace/device.h>
#include <headrace/diagnose.h>
#include <headrace/event.h>
#include <headrace/graph.h>
#include <headrace/graph_executable.h>
#include <headrace/ipc.h>
#include <headrace/kernel.h>
#include <headrace/launch.h>
#include <headrace/module.h>
#include <headrace/owners.h>
#include <headrace/resource.h>
#include <headrace/stream.h>
#include <headrace/tensor.h>
#include <headrace/tensor_map.h>
#include <headrace/texture.h>
#include <headrace/tune.h>
#include <headrace/virtual.h>

#endif
