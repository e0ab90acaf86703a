R"""(private_memory: makes a tensor safe to write to, if it lies in a file or shared memory."""

import ctypes
import mmap
import os

import torch

from .calls import is_plain

MREMAP_TO_ADDRESS = 3  # MREMAP_MAYMOVE | MREMAP_FIXED


def is_borrowed(tensor: torch.Tensor) -> bool:
    """Whether it lies in host memory that PyTorch may not have allocated."""
    on_host = is_plain(tensor) and tensor.is_cpu and tensor.numel() > 0
    return on_host and not tensor.untyped_storage().resizable()


def make_private(tensor: torch.Tensor) -> None:
    """Puts a copy in place of its pages, for good. Its address stays, and so does every alias."""
    if not is_borrowed(tensor):
        return
    last = sum((size - 1) * step for size, step in zip(tensor.shape, tensor.stride(), strict=True))
    low = tensor.data_ptr() // mmap.PAGESIZE * mmap.PAGESIZE
    high = tensor.data_ptr() + (last + 1) * tensor.element_size()
    with open("/proc/self/maps", "rb") as maps:
        lines = [line.split(maxsplit=5) for line in maps if b"/" in line]
    for span, rights, *_, path in lines:
        start, end = (int(address, 16) for address in span.split(b"-"))
        start, end = max(start, low), min(end, high)
        device = path.startswith(b"/dev/") and not path.startswith(b"/dev/shm/")
        if start < end and not device and not (b"w" in rights and b"p" in rights):
            copy_pages(start, end - start)


def copy_pages(address: int, count: int) -> None:
    libc = ctypes.CDLL(None, use_errno=True)
    libc.mmap.restype = libc.mremap.restype = ctypes.c_ssize_t
    size, rights = ctypes.c_size_t(count), mmap.PROT_READ | mmap.PROT_WRITE
    copy = libc.mmap(None, size, rights, mmap.MAP_PRIVATE | mmap.MAP_ANON, -1, ctypes.c_long(0))
    if copy != -1:
        ctypes.memmove(copy, address, count)
        places = ctypes.c_void_p(copy), ctypes.c_void_p(address)
        copy = libc.mremap(places[0], size, size, MREMAP_TO_ADDRESS, places[1])
    if copy == -1:
        raise MemoryError(f"cannot copy a mapped tensor: {os.strerror(ctypes.get_errno())}")


""")"""
