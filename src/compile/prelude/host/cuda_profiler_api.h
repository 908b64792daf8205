/* Starting and stopping a profiler. */
#pragma once

cudaError_t cudaProfilerStart();
cudaError_t cudaProfilerStop();
