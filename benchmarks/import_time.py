"""The time of `import fftscope` in a new interpreter.

python -m benchmarks.import_time
"""

import subprocess
import sys
from statistics import median

PROGRAM = "import time; t = time.perf_counter(); import fftscope; print(time.perf_counter() - t)"

if __name__ == "__main__":
    seconds = [float(subprocess.check_output([sys.executable, "-c", PROGRAM])) for _ in range(11)]
    print(f"import fftscope: median {median(seconds) * 1e3:.0f} ms")
