R"""(describe_tensors: describes live tensors in the terms of the graph file."""

import base64
import collections
import math
import os
import uuid
import zlib
from collections.abc import Iterator
from typing import Any

import torch
from torch.multiprocessing.reductions import StorageWeakRef

from ...python.detail.errors import CannotWrite
from ...torch.detail.internals import Private
from .calls import compact
from .describe_basics import Unsupported, dtype_name
from .names import Names

LISTED_ELEMENTS = 128  # Short enough to read in a script.
PACKED_BYTES = 1 << 18  # After compression. It holds 100,000 token ids, or a large causal mask.
EXACT_FLOATS = 1024  # Edge cases are written by hand, in tensors of about this size at most.
PLACES = 16  # Of each rare value, so many are put back where they were.
CHUNK_ELEMENTS = 1 << 24  # Bounds the temporaries: the model may fill most of the GPU.


def chunks(tensor: torch.Tensor) -> Iterator[torch.Tensor]:
    """Flat pieces, in logical order."""
    if tensor.numel() <= CHUNK_ELEMENTS:
        yield tensor.reshape(-1)
    elif len(tensor) == 1:
        yield from chunks(tensor[0])
    else:
        for half in tensor.chunk(2):
            yield from chunks(half)


def raw_bytes(flat: torch.Tensor) -> torch.Tensor:
    return (
        torch.empty_like(flat, memory_format=torch.contiguous_format).copy_(flat).view(torch.uint8)
    )


def exactly(tensor: torch.Tensor) -> tuple[str, dict[str, Any]] | None:
    if tensor.numel() <= LISTED_ELEMENTS:
        return "listed", {"values": tensor.flatten().tolist()}
    compressor, packed = zlib.compressobj(), b""
    for chunk in chunks(tensor):
        for block in raw_bytes(chunk).split(1 << 20):
            host = bytearray(block.numel())
            torch.frombuffer(host, dtype=torch.uint8).copy_(block)
            packed += compressor.compress(host)
            if len(packed) > PACKED_BYTES:
                return None
    return "packed", {"data": base64.b64encode(packed + compressor.flush()).decode()}


def integer_values(tensor: torch.Tensor) -> tuple[str, dict[str, Any]]:
    low, high, total, ordered = 2**63, -(2**63), 0.0, True
    for chunk in chunks(tensor):
        wide = chunk.long()
        ordered = ordered and int(wide[0]) >= high and bool((wide[1:] >= wide[:-1]).all())
        low, high = min(low, int(wide.min())), max(high, int(wide.max()))
        total += float(wide.sum(dtype=torch.float64))
    if low == high:
        return "constant", {"value": low}
    if exact := exactly(tensor):
        return exact
    if high == low + 1 and not ordered:
        return "choice", {"low": low, "high": high, "share": total / tensor.numel() - low}
    return "integers", {"low": low, "high": high, "sorted": ordered}


def rare_kinds(wide: torch.Tensor) -> dict[str, torch.Tensor]:
    """Where each of the values is that a draw from a normal distribution would lose."""
    zero, negative = wide == 0, wide.signbit()
    specials = {"neg_inf": wide.isneginf(), "pos_inf": wide.isposinf(), "nan": wide.isnan()}
    return specials | {"zero": zero & ~negative, "neg_zero": zero & negative}


def float_values(tensor: torch.Tensor) -> tuple[str, dict[str, Any]]:
    low, high, count, mean, squares, two_valued = math.inf, -math.inf, 0, 0.0, 0.0, True
    rare: collections.Counter[str] = collections.Counter()
    places: dict[str, list[int]] = collections.defaultdict(list)
    ends: set[float] = set()
    start = 0
    for chunk in chunks(tensor):
        wide = chunk.double()
        if not math.isfinite(float(wide.sum())) or not wide.all():
            for key, found in rare_kinds(wide).items():
                if number := int(found.sum()):
                    rare[key] += number
                    if len(places[key]) < PLACES:
                        first = found.nonzero()[: PLACES - len(places[key]), 0]
                        places[key] += (first + start).tolist()
            wide = wide[wide.isfinite() & (wide != 0)]
        start += chunk.numel()
        if size := wide.numel():
            least, most = (float(end) for end in wide.aminmax())
            variance, centre = (float(moment) for moment in torch.var_mean(wide, correction=0))
            step = centre - mean
            squares += variance * size + step * step * count * size / (count + size)
            mean, count = mean + step * size / (count + size), count + size
            low, high, ends = min(low, least), max(high, most), ends | {least, most}
            two_valued = two_valued and bool(((wide == least) | (wide == most)).all())
    shares = {key: n / tensor.numel() for key, n in rare.items()}
    kept: dict[str, Any] = shares | {f"{key}_at": found for key, found in places.items()}
    if list(rare) in (["zero"], ["neg_zero"]) and not count:
        return "constant", {"value": 0.0 if rare["zero"] else -0.0}
    if low == high and not rare:
        return "constant", {"value": low}
    # A mask's pattern matters: a row of nothing but -inf would turn softmax into NaN.
    zeros = rare["zero"] + rare["neg_zero"]
    if two_valued and len(ends) + bool(zeros) <= 2:
        if exact := exactly(tensor):
            return exact
        kept = {key: value for key, value in kept.items() if not key.startswith("zero")}
        if zeros:
            low, high, mean = min(low, 0.0), max(high, 0.0), mean * count / (count + zeros)
        if low >= high:
            return "constant", {"value": low if count else 0.0, **kept}
        return "choice", {"low": low, "high": high, "share": (mean - low) / (high - low), **kept}
    std = math.sqrt(squares / count)
    if not math.isfinite(std):
        mean, std = 0.0, 1.0
    if tensor.numel() <= EXACT_FLOATS:
        data = bytes(raw_bytes(tensor.reshape(-1)).tolist())
        kept = shares | {"exact": base64.b64encode(data).decode()}
    return "normal", {"mean": mean, "std": std, "low": low, "high": high, **kept}


def describe_values(tensor: torch.Tensor) -> dict[str, Any]:
    tensor = compact(tensor.detach())
    if tensor.numel() == 0:
        rule, given = "constant", {"value": 0}
    elif tensor.is_complex():
        rule, given = float_values(torch.view_as_real(tensor))
    else:
        rule, given = (float_values if tensor.is_floating_point() else integer_values)(tensor)
    return {"rule": rule, "parameters": {k: Names().encode(v) for k, v in given.items()}}


def require_plain(tensor: torch.Tensor) -> None:
    if type(tensor) not in (torch.Tensor, torch.nn.Parameter):
        raise Unsupported(f"a {type(tensor).__name__}, a subclass without __tensor_flatten__")
    faults = {
        "a nested tensor": tensor.is_nested,
        f"a tensor with the layout {tensor.layout}": tensor.layout != torch.strided,
        "a quantized tensor": tensor.is_quantized,
        f"a tensor on the device {tensor.device}": tensor.device.type not in ("cpu", "cuda"),
        "a lazily conjugated or negated tensor": tensor.is_conj() or tensor.is_neg(),
        "a tensor inside vmap or grad": Private.is_in_transform(tensor),
    }
    for fault, present in faults.items():
        if present:
            raise Unsupported(fault)


def fingerprint(tensor: torch.Tensor) -> tuple[int, int]:
    """Changes when the tensor is written to.

    Its version does not show that for inference tensors, writes through `.data` or batch norm's
    statistics. So its bytes are laid out in rows, and summed by row and by column, which shows a
    change of order too.
    """
    width, digest = 4093 * 8, 0  # A prime number of words seldom divides a stride.
    for chunk in chunks(compact(tensor.detach())) if tensor.numel() > 0 else ():
        data = raw_bytes(chunk)
        whole = len(data) // width * width
        rows = torch.cat([data[whole:], data.new_zeros(-len(data) % 8)]).view(torch.int64)
        if whole:
            words = data[:whole].view(torch.int64).view(-1, width // 8)
            rows = torch.cat([rows, words.sum(0), words.sum(1)])
        digest = hash((digest, str(rows.tolist())))
    return (0 if tensor.is_inference() else tensor._version), digest


class Tensors:
    """Numbers the storages that it meets, and keeps real values if asked to."""

    def __init__(self, keep_values: bool) -> None:
        self.storages: list[dict[str, Any]] = []
        self.numbers: dict[StorageWeakRef, int] = {}
        self.kept: dict[str, torch.Tensor] | None = {} if keep_values else None

    def storage_of(self, tensor: torch.Tensor) -> int:
        memory = tensor.untyped_storage()
        number = self.numbers.setdefault(StorageWeakRef(memory), len(self.storages))
        if number == len(self.storages):
            pinned = torch.cuda.is_initialized() and tensor.is_pinned()
            self.storages.append({"bytes": 0, "device": str(tensor.device), "pinned": pinned})
        self.storages[number]["bytes"] = max(self.storages[number]["bytes"], memory.size())
        return number

    def describe(self, name: str, tensor: torch.Tensor) -> dict[str, Any]:
        require_plain(tensor)
        try:
            values = describe_values(tensor)
        except NotImplementedError as error:
            raise Unsupported(f"a tensor of {tensor.dtype}") from error
        if self.kept is not None and tensor.numel() > 0:
            pieces = [raw_bytes(chunk).cpu() for chunk in chunks(compact(tensor.detach()))]
            self.kept[name] = torch.cat(pieces)
        return {
            "storage": self.storage_of(tensor),
            "dtype": dtype_name(tensor.dtype),
            "element_bytes": tensor.element_size(),
            "size": list(tensor.shape),
            "stride": list(tensor.stride()),
            "offset": tensor.storage_offset(),
            "requires_grad": tensor.requires_grad,
            "leaf": tensor.is_leaf,
            "mutated": False,
            "values": values,
        }

    def save(self, folder: str) -> str:
        """Writes the kept values under a name of their own, and returns its path."""
        if self.kept is None:
            return ""
        path = os.path.abspath(os.path.join(folder, f"values-{uuid.uuid4().hex[:12]}.pt"))
        try:
            os.makedirs(folder, exist_ok=True)
            private = os.open(path + ".tmp", os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
            with open(private, "wb") as file:  # Given a name, torch hides why a write failed.
                torch.save(self.kept, file)
            os.replace(path + ".tmp", path)
        except (OSError, RuntimeError) as error:
            cause = getattr(error.__context__, "strerror", "") or getattr(error, "strerror", error)
            raise CannotWrite(f"cannot write {path}: {cause}") from None
        finally:
            if os.path.exists(path + ".tmp"):
                os.remove(path + ".tmp")
        return path


""")"""
