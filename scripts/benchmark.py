"""python scripts/benchmark.py [SUITE ...] [--data_dir FOLDER]; --help lists the suites."""

import sys
from pathlib import Path

if __name__ == "__main__":
    sys.path.insert(0, str(Path(__file__).parents[1]))  # the benchmarks are not installed with the package
    from benchmarks.suites import main

    main()
