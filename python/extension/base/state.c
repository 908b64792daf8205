#include "base/base.h"

hrpy_state hrpy;
_Thread_local bool hrpy_is_in_host_function;
