"""Ten million launches from C, and the process's memory after each tenth."""

from harness import native, resident_kib

library = native()
for tenth in range(1, 11):
    library.launches(1_000_000)
    library.wait_for_stream()
    print(f"  {tenth:2} million launches: {resident_kib()} KiB resident")
