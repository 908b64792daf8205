"""Ten million launches from C, and the process's memory after each tenth."""

import os
from pathlib import Path

from harness import native

library = native()
for tenth in range(1, 11):
    library.launches(1_000_000)
    library.wait_for_stream()
    pages = int(Path("/proc/self/statm").read_text().split()[1])
    print(
        f"  {tenth:2} million launches: {pages * os.sysconf('SC_PAGE_SIZE') // 1024} KiB resident"
    )
