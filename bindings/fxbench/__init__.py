"""Says whether compiling a PyTorch model makes it faster and keeps it right, and why.

`report` checks and times a model under several compilers, and `tune` finds its fastest settings.
`measure`, `compare` and `profile` time any callable. The `assert_` functions are for test suites.
All times are in seconds.
"""

from ._installed import cmake_dir, include_dir  # isort: skip  (It must come before the engine.)
from ._assertions import assert_matches_eager, assert_no_slower_than
from ._engine import Skipped
from ._engine import version as __version__
from ._report import Report
from ._run import Interrupted, report
from ._timing import Comparison, Kernel, Measurement, Profile, compare, measure, profile
from ._tune import Tuning, tune

__all__ = [
    "Comparison",
    "Interrupted",
    "Kernel",
    "Measurement",
    "Profile",
    "Report",
    "Skipped",
    "Tuning",
    "__version__",
    "assert_matches_eager",
    "assert_no_slower_than",
    "cmake_dir",
    "compare",
    "include_dir",
    "measure",
    "profile",
    "report",
    "tune",
]
