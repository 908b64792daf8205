#pragma once

#define offsetof(__type, __member) __builtin_offsetof(__type, __member)
