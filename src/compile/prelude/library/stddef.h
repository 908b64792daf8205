#pragma once

#if defined(__clang_major__) && !defined(offsetof)
#define offsetof(__type, __member) __builtin_offsetof(__type, __member)
#elif !defined(offsetof)
#define offsetof(__type, __member) ((size_t)__INTADDR__(&((__type *)0)->__member))
#endif
