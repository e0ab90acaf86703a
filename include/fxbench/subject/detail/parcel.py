R"""(parcel: hands tensors to another process, in a file that has no name."""

import os
import tempfile
from typing import Any

import torch

from ...torch.detail.subclasses import values_of

open_parcels: list[Any] = []  # The last one, until the next is packed.


def dense_values(tensor: Any) -> Any:
    """As `plain` in pieces.hpp gives them."""
    tensor = values_of(tensor)
    if tensor.is_nested:
        return tensor.values().detach()
    if tensor.is_quantized:
        return tensor.dequantize()
    tensor = tensor.detach().to_dense().resolve_conj().resolve_neg()
    return tensor if type(tensor) is torch.Tensor else tensor.clone().as_subclass(torch.Tensor)


def pack_tensors(tensors: list[Any]) -> str:
    """Gives a path that other processes can open. Any of the tensors may be None."""
    plain = [None if tensor is None else dense_values(tensor) for tensor in tensors]
    dtypes: dict[int, torch.dtype] = {}
    for i, tensor in enumerate(plain):
        if tensor is not None:
            # All of a storage is saved, and as one dtype.
            memory = tensor.untyped_storage()
            other = dtypes.setdefault(memory.data_ptr(), tensor.dtype) != tensor.dtype
            if other or memory.nbytes() > 2 * tensor.nbytes:
                plain[i] = tensor.clone()
    drop_parcel()
    open_parcels.append(file := tempfile.TemporaryFile())  # noqa: SIM115
    summed = torch.serialization.get_crc32_options()
    torch.serialization.set_crc32_options(False)
    try:
        torch.save(plain, file)
    finally:
        torch.serialization.set_crc32_options(summed)
    file.flush()
    return f"/proc/{os.getpid()}/fd/{file.fileno()}"


def drop_parcel() -> None:
    while open_parcels:
        open_parcels.pop().close()


def unpack_tensors(path: str) -> list[Any]:
    """Each is on its own device, unless they would crowd the GPU. Large ones stay in the file."""
    size = os.stat(path).st_size
    on_gpu = torch.cuda.is_initialized()
    crowds = size > 1 << 28 and (not on_gpu or size > torch.cuda.mem_get_info()[0] / 4)
    place = "cpu" if crowds else None
    tensors: list[Any] = torch.load(path, place, weights_only=True, mmap=size > 1 << 24)
    return tensors


""")"""
