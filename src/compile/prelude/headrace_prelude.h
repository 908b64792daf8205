/* What CUDA C++ has with no #include, for clang. Every compile for the CPU device starts with this
 * file, so what it reaches must be quick to parse. A user's macros are already defined here: every
 * name that is not CUDA's own starts with two underscores. */
#pragma once
#pragma clang system_header

#include "builtin/language.h"

#include "builtin/vector_types.h"

#include "builtin/atomics.h"
#include "builtin/math_library.h"
#include "builtin/runtime.h"
#include "builtin/threads.h"
#include "builtin/warp.h"
