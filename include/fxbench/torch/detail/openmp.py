R"""(openmp: keeps PyTorch's idle threads from holding cores that its other threads wait for."""

import contextlib
import ctypes
import os
import threading

import torch

HOLDER = "fxbench-idle-threads"


def dismiss_threads() -> None:
    """Ends the idle ones, until the next operator that needs them."""
    with contextlib.suppress(OSError, AttributeError):
        ctypes.CDLL("libgomp.so.1", os.RTLD_NOLOAD).omp_pause_resource_all(1)


def stop_spinning() -> bool:
    """Says whether it applies. It lasts as long as the process.

    GNU's OpenMP reads its policy only when it loads, but it all but stops spinning once it has more
    threads than there are cores. So this makes that many, and leaves them idle.
    """
    if torch.get_num_threads() == 1 or {"OMP_WAIT_POLICY", "GOMP_SPINCOUNT"} & os.environ.keys():
        return False
    if any(thread.name == HOLDER for thread in threading.enumerate()):
        return True
    try:
        gomp = ctypes.CDLL("libgomp.so.1", os.RTLD_NOLOAD)
    except OSError:
        return False
    made = threading.Event()

    def hold() -> None:
        gomp.GOMP_parallel(gomp.omp_get_thread_num, None, (os.cpu_count() or 1) + 1, 0)
        made.set()
        threading.Event().wait()

    threading.Thread(target=hold, name=HOLDER, daemon=True).start()
    return made.wait()


""")"""
