"""A short kernel's latency beside a long one, with and without SMs of its own."""

import statistics
import time

import headrace as hr

code = hr.compile("""
__global__ void __launch_bounds__(1024) spin(long long cycles) {
    for (long long start = clock64(); clock64() - start < cycles;) {}
}""")
spin, device = code.get_kernel("spin"), hr.Device()


def latency(short: hr.Stream, long: hr.Stream | None) -> float:
    times = []
    for _ in range(31):
        if long:
            spin(
                2_000_000, grid=8 * device.properties.multiprocessor_count, block=1024, stream=long
            )
            time.sleep(200e-6)
        start = time.perf_counter()
        spin(0, grid=8, block=1024, stream=short)
        short.sync()
        times.append(time.perf_counter() - start)
        device.sync()
    return statistics.median(times) * 1e6


groups, rest = device.resources.sm.split(hr.SMResourceOptions(count=8))
own, others = (
    device.create_context(hr.ContextOptions([each])).create_stream() for each in (*groups, rest)
)
urgent = device.create_stream(options=hr.StreamOptions(priority=-1))
alone = latency(device.create_stream(), None)
for label, short, long in [
    ("alone", device.create_stream(), None),
    ("beside a long one", device.create_stream(), device.create_stream()),
    ("beside a long one, with a higher priority", urgent, device.create_stream()),
    ("beside a long one, with 8 SMs of its own", own, others),
]:
    taken = latency(short, long)
    print(f"= A short kernel {label}: {taken:,.0f} us, {taken / alone:.1f} x alone")
