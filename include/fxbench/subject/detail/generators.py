R"""(generators: the state of PyTorch's global generators, as text."""

import torch


def generators_text() -> str:
    """The host's, and then the GPU's if that is in use."""
    gpu = [torch.cuda.get_rng_state()] if torch.cuda.is_initialized() else []
    return " ".join(bytes(state.tolist()).hex() for state in (torch.get_rng_state(), *gpu))


def set_generators(text: str) -> None:
    setters = torch.set_rng_state, torch.cuda.set_rng_state
    for put, state in zip(setters, text.split(), strict=False):
        put(torch.frombuffer(bytearray.fromhex(state), dtype=torch.uint8))


""")"""
