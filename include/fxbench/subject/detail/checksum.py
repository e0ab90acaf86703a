R"""(checksum: a hash of a tensor's memory that needs no copy, and is alike in each process."""

import ctypes
import hashlib

import torch

ROW_WORDS = 4093  # A prime, so that it seldom divides a stride.


def checksum_of(tensor: torch.Tensor) -> str:
    """The 64-bit words are summed by row and by column, so that a change of order shows too."""
    if not tensor.numel() or not (tensor.is_cpu or tensor.is_cuda):
        return ""
    last = sum((size - 1) * step for size, step in zip(tensor.shape, tensor.stride(), strict=True))
    start, count = int(tensor.storage_offset()) * tensor.itemsize, (last + 1) * tensor.itemsize
    if not tensor.untyped_storage().nbytes():  # As FSDP leaves a weight between calls.
        return ""
    with torch.inference_mode():
        memory = torch.empty(0, dtype=torch.uint8, device=tensor.device)
        memory = memory.set_(tensor.untyped_storage())[start : start + count]
        head = -start % 8
        if (rows := (count - head) // (8 * ROW_WORDS)) > 2:
            end = head + rows * 8 * ROW_WORDS
            words = memory[head:end].view(torch.int64).view(rows, ROW_WORDS)
            sums = (words.sum(dim).view(torch.uint8) for dim in (0, 1))
            memory = torch.cat([memory[:head], memory[end:], *sums])
        memory = memory.cpu()
    content = ctypes.string_at(memory.data_ptr(), memory.nbytes)
    return hashlib.blake2b(content, digest_size=8).hexdigest()


""")"""
