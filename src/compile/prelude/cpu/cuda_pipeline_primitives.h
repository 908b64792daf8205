/* Copies from global to shared memory. Here each is done at once, so a wait has nothing to do. */
#pragma once

__HR_INLINE void __pipeline_memcpy_async(void *__to, const void *__from, size_t __size,
                                         size_t __zeros = 0) {
    __builtin_memcpy(__to, __from, __size - __zeros);
    __builtin_memset((char *)__to + __size - __zeros, 0, __zeros);
}
__HR_INLINE void __pipeline_commit() {}
__HR_INLINE void __pipeline_wait_prior(size_t) {}
