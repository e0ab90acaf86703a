R"""(gpu_loan: lets another process copy a tensor straight from this one's memory on a GPU."""

import contextlib
import ctypes
from collections.abc import Iterator
from typing import Any

import torch


class MemoryHandle(ctypes.Structure):
    """PyTorch's own sharing would leave files in /dev/shm when a process is killed."""

    _fields_ = (("words", ctypes.c_int64 * 8),)


def ask_driver(function: str, *arguments: Any) -> None:
    if status := getattr(ctypes.CDLL("libcuda.so.1"), function)(*arguments):
        raise OSError(f"{function} gave {status}")


@contextlib.contextmanager
def finished_on(device: str) -> Iterator[None]:
    with torch.cuda.device(device):
        torch.cuda.synchronize()
        yield
        torch.cuda.synchronize()


def loan_of(tensor: torch.Tensor) -> dict[str, Any]:
    """Raises OSError for memory that cannot be lent, such as that of expandable segments."""
    memory, base, handle = tensor.untyped_storage(), ctypes.c_uint64(), MemoryHandle()
    with finished_on(str(tensor.device)):
        address = ctypes.c_uint64(memory.data_ptr())
        ask_driver("cuMemGetAddressRange_v2", ctypes.byref(base), None, address)
        ask_driver("cuIpcGetMemHandle", ctypes.byref(handle), base)
    return {
        "handle": tuple(handle.words),
        "start": address.value - base.value,
        "bytes": memory.nbytes(),
        "device": str(tensor.device),
        "dtype": tensor.dtype,
        "layout": (tensor.storage_offset(), tuple(tensor.shape), tensor.stride()),
    }


def copy_of_loan(loan: dict[str, Any], place: str | None, opened: dict[Any, int]) -> torch.Tensor:
    """`opened` has the address of each handle so far, for `close_loans`."""
    memory = torch.empty(loan["bytes"], dtype=torch.uint8, device=place or loan["device"])
    with finished_on(loan["device"]):
        if loan["handle"] not in opened:
            base, handle = ctypes.c_uint64(), MemoryHandle(loan["handle"])
            ask_driver("cuIpcOpenMemHandle_v2", ctypes.byref(base), handle, 1)
            opened[loan["handle"]] = base.value
        numbers = memory.data_ptr(), opened[loan["handle"]] + loan["start"], loan["bytes"]
        ask_driver("cuMemcpy", *map(ctypes.c_uint64, numbers))
    return memory.new_empty(0, dtype=loan["dtype"]).set_(memory.untyped_storage(), *loan["layout"])


def close_loans(opened: dict[Any, int]) -> None:
    for address in opened.values():
        ask_driver("cuIpcCloseMemHandle", ctypes.c_uint64(address))


""")"""
