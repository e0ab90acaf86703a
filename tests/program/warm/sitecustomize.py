"""With this folder on PYTHONPATH, a new Python hands its work to a warm fork. See warm_forks.py.

`python -X cold` does its own work, and only the Pythons that it starts do that.
"""

import sys

import warm_forks

if "cold" not in sys._xoptions:
    warm_forks.take_over()
