"""It trains nothing. With an argument, it takes that port, so that two cannot run at once."""

import socket
import sys

import torch


def main():
    model = torch.compile(torch.nn.Linear(8, 8), backend="aot_eager")

    @torch.no_grad()
    def answer(x, scale=2):
        return {"scores": model(x) * scale}

    for _ in range(6):
        answer(torch.randn(4, 8))


with socket.socket() as server:
    server.bind(("127.0.0.1", int(sys.argv[1]) if sys.argv[1:] else 0))
    main()
