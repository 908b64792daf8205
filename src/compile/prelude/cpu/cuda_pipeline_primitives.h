/* Asynchronous copies from global to shared memory. */
#pragma once

__HR_INLINE void __pipeline_memcpy_async(void *__to, const void *__from, size_t __size,
                                         size_t __zeros = 0) {
#define __HR_COPY(size)                                                                         \
    if (__size == (size) && !__zeros)                                                           \
        asm volatile("cp.async.ca [%0], [%1], " #size ";" ::"l"(__to), "l"(__from) : "memory"); \
    else if (__size == (size))                                                                  \
        asm volatile("cp.async.ca [%0], [%1], " #size ", %2;" ::"l"(__to), "l"(__from),         \
                     "r"(unsigned(__size - __zeros))                                            \
                     : "memory");
    __HR_COPY(4) else __HR_COPY(8) else __HR_COPY(16) else __builtin_trap();
#undef __HR_COPY
}
__HR_INLINE void __pipeline_commit() {
    asm volatile("cp.async.commit_group;" ::: "memory");
}
__HR_INLINE void __pipeline_wait_prior(size_t __groups) {
    asm volatile("cp.async.wait_group %0;" ::"r"(unsigned(__groups)) : "memory");
}
