/* The plain functions of an mbarrier. */
#pragma once

typedef unsigned long __mbarrier_t, __mbarrier_token_t;

__HR_ANYWHERE constexpr unsigned __mbarrier_maximum_count() {
    return (1 << 20) - 1;
}
__HR_INLINE void __mbarrier_init(__mbarrier_t *__barrier, unsigned __count) {
    __asm__ volatile("mbarrier.init.b64 [%0], %1;" ::"l"(__barrier), "r"(__count) : "memory");
}
__HR_INLINE void __mbarrier_inval(__mbarrier_t *__barrier) {
    __asm__ volatile("mbarrier.inval.b64 [%0];" ::"l"(__barrier) : "memory");
}
__HR_INLINE __mbarrier_token_t __mbarrier_arrive(__mbarrier_t *__barrier) {
    __mbarrier_token_t __token;
    __asm__ volatile("mbarrier.arrive.b64 %0, [%1];" : "=l"(__token) : "l"(__barrier) : "memory");
    return __token;
}
__HR_INLINE __mbarrier_token_t __mbarrier_arrive_and_drop(__mbarrier_t *__barrier) {
    __mbarrier_token_t __token;
    __asm__ volatile("mbarrier.arrive_drop.b64 %0, [%1];"
                     : "=l"(__token)
                     : "l"(__barrier)
                     : "memory");
    return __token;
}
__HR_INLINE bool __mbarrier_test_wait(__mbarrier_t *__barrier, __mbarrier_token_t __token) {
    unsigned __is_done;
    __asm__ volatile("{ .reg .pred p; mbarrier.test_wait.b64 p, [%1], %2; selp.u32 %0, 1, 0, p; }"
                     : "=r"(__is_done)
                     : "l"(__barrier), "l"(__token)
                     : "memory");
    return __is_done;
}
__HR_INLINE void __pipeline_arrive_on(__mbarrier_t *__barrier) {
    __asm__ volatile("cp.async.mbarrier.arrive.b64 [%0];" ::"l"(__barrier) : "memory");
}
