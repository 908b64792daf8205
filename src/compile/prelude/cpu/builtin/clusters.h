/* Thread block clusters. The interpreter refuses a kernel that uses one as sm_80. */
#pragma once

constexpr int __hr_cluster_sizes(int __x = 0, int __y = 1, int __z = 1) {
    return __x ? __x | __y << 8 | __z << 16 : 0;
}

/* tools/clang_clusters.c reads this, and knows it by the first number. */
#ifdef __HR_HAS_CLUSTER_DIMS
#define __cluster_dims__(...) \
    __attribute__((__annotate__("cluster", 1212957508, __hr_cluster_sizes(__VA_ARGS__))))
#endif

#define __HR_SPECIAL(__name)                                           \
    ({                                                                 \
        unsigned __value;                                              \
        __asm__ volatile("mov.u32 %0, %%" __name ";" : "=r"(__value)); \
        __value;                                                       \
    })
#define __HR_CLUSTER_AXES(__function, __name)                                                     \
    __HR_INLINE dim3 __function() {                                                               \
        return {__HR_SPECIAL(__name ".x"), __HR_SPECIAL(__name ".y"), __HR_SPECIAL(__name ".z")}; \
    }

__HR_CLUSTER_AXES(__clusterDim, "cluster_nctaid")
__HR_CLUSTER_AXES(__clusterRelativeBlockIdx, "cluster_ctaid")
__HR_CLUSTER_AXES(__clusterGridDimInClusters, "nclusterid")
__HR_CLUSTER_AXES(__clusterIdx, "clusterid")

__HR_INLINE unsigned __clusterRelativeBlockRank() {
    return __HR_SPECIAL("cluster_ctarank");
}
__HR_INLINE unsigned __clusterSizeInBlocks() {
    return __HR_SPECIAL("cluster_nctarank");
}
__HR_INLINE unsigned __clusterDimIsSpecified() {
    return __HR_SPECIAL("is_explicit_cluster");
}

__HR_INLINE void __cluster_barrier_arrive() {
    __asm__ volatile("barrier.cluster.arrive;" ::: "memory");
}
__HR_INLINE void __cluster_barrier_arrive_relaxed() {
    __asm__ volatile("barrier.cluster.arrive.relaxed;" ::: "memory");
}
__HR_INLINE void __cluster_barrier_wait() {
    __asm__ volatile("barrier.cluster.wait;" ::: "memory");
}
__HR_INLINE void __threadfence_cluster() {
    __asm__ volatile("fence.sc.cluster;" ::: "memory");
}

__HR_INLINE void *__cluster_map_shared_rank(const void *__address, unsigned __rank) {
    void *__mapped;
    __asm__("mapa.u64 %0, %1, %2;" : "=l"(__mapped) : "l"(__address), "r"(__rank));
    return __mapped;
}
__HR_INLINE unsigned __cluster_query_shared_rank(const void *__address) {
    unsigned __rank;
    __asm__("getctarank.u64 %0, %1;" : "=r"(__rank) : "l"(__address));
    return __rank;
}
__HR_INLINE unsigned __isClusterShared(const void *__address) {
    return __nvvm_isspacep_shared(__address);
}
__HR_INLINE unsigned __isCtaShared(const void *__address) {
    return __isClusterShared(__address) &&
           __cluster_query_shared_rank(__address) == __clusterRelativeBlockRank();
}
