/* The driver's own cost of launching a graph, for bench/graphs.py. */
#include <dlfcn.h>
#include <time.h>

/* The seconds that so many calls of cuGraphLaunch take; negative if one fails. */
__attribute__((visibility("default"))) double raw_graph_launches(void *graph, void *stream,
                                                                 long count) {
    void *driver = dlopen("libcuda.so.1", RTLD_NOW);
    int (*launch)(void *, void *) = driver ? dlsym(driver, "cuGraphLaunch") : NULL;
    struct timespec start, end;
    int failures = !launch;
    clock_gettime(CLOCK_MONOTONIC, &start);
    for (long i = 0; i < count && !failures; i++)
        failures = launch(graph, stream);
    clock_gettime(CLOCK_MONOTONIC, &end);
    if (driver) dlclose(driver);
    if (failures) return -1;
    return (double)(end.tv_sec - start.tv_sec) + (double)(end.tv_nsec - start.tv_nsec) * 1e-9;
}
