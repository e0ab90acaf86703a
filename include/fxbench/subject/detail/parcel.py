R"""(parcel: hands tensors to another process, in a file that has no name."""

import contextlib
import os
import tempfile
from typing import Any

import torch

from ...torch.detail.subclasses import values_of
from .gpu_loan import close_loans, copy_of_loan, loan_of

open_parcels: list[Any] = []  # The last one, until the next is packed.
lent_tensors: list[torch.Tensor] = []  # Those that it only points to.


def dense_values(tensor: Any) -> Any:
    """As `plain` in pieces.hpp gives them."""
    tensor = values_of(tensor)
    if tensor.is_nested:
        return tensor.values().detach()
    if tensor.is_quantized:
        return tensor.dequantize()
    tensor = tensor.detach().to_dense().resolve_conj().resolve_neg()
    return tensor if type(tensor) is torch.Tensor else tensor.clone().as_subclass(torch.Tensor)


def pack_tensors(tensors: list[Any], lends: bool = False, path: str = "") -> str:
    """Gives a path that other processes can open. Any of the tensors may be None.

    With `lends`, large ones stay on their GPU, and must not change until it has been unpacked.
    A `path` is for a reader in another user namespace, to which our descriptors are closed.
    """
    drop_parcel()
    plain: list[Any] = [None if tensor is None else dense_values(tensor) for tensor in tensors]
    dtypes: dict[int, torch.dtype] = {}
    for i, tensor in enumerate(plain):
        if tensor is not None:
            # All of a storage is saved, and as one dtype.
            memory = tensor.untyped_storage()
            other = dtypes.setdefault(memory.data_ptr(), tensor.dtype) != tensor.dtype
            if other or memory.nbytes() > 2 * tensor.nbytes:
                plain[i] = tensor.clone()
            if lends and tensor.is_cuda and tensor.nbytes >= 1 << 18:
                lent_tensors.append(plain[i])
                with contextlib.suppress(OSError):
                    plain[i] = loan_of(plain[i])
    with contextlib.suppress(FileNotFoundError):  # A reader may still have the last one mapped.
        os.remove(path)
    open_parcels.append(file := open(path, "xb") if path else tempfile.TemporaryFile())  # noqa: SIM115
    summed = torch.serialization.get_crc32_options()
    torch.serialization.set_crc32_options(False)
    try:
        torch.save(plain, file)
    finally:
        torch.serialization.set_crc32_options(summed)
    file.flush()
    return path or f"/proc/{os.getpid()}/fd/{file.fileno()}"


def drop_parcel() -> None:
    lent_tensors.clear()
    while open_parcels:
        open_parcels.pop().close()


def unpack_tensors(path: str, on_host: bool = False) -> list[Any]:
    """Each is on its own device, unless they would crowd the GPU. Large ones stay in the file."""

    def place_for(size: int, on_gpu: bool) -> str | None:
        large = size > 1 << 28
        crowds = on_host or (large and (not on_gpu or size > torch.cuda.mem_get_info()[0] / 4))
        return "cpu" if crowds else None

    size = os.stat(path).st_size
    place = place_for(size, torch.cuda.is_initialized())
    found: list[Any] = torch.load(path, place, weights_only=True, mmap=size > 1 << 24)
    place = place_for(sum(one["bytes"] for one in found if isinstance(one, dict)), on_gpu=True)
    opened: dict[Any, int] = {}
    try:
        return [copy_of_loan(x, place, opened) if isinstance(x, dict) else x for x in found]
    finally:
        close_loans(opened)


""")"""
