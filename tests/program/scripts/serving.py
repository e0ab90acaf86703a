"""It trains nothing."""

import argparse
import socket
import time

import torch

parser = argparse.ArgumentParser()
parser.add_argument("--port", type=int, default=0, help="it takes it, so two cannot run at once")
parser.add_argument("--adds", choices=["text", "clock", "part"], help="what varies in its answers")
options = parser.parse_args()


def main():
    compiled = []
    model = torch.compile(
        torch.nn.Linear(8, 8), backend=lambda graph, _: compiled.append(1) or graph
    )

    @torch.no_grad()
    def answer(x, scale=2):
        result = {"scores": model(x) * scale, "label": "cat", "extra": None}
        if options.adds == "text" and compiled:
            result["label"] = "dog"
        if options.adds == "part" and compiled:
            del result["extra"]
        if options.adds == "clock":
            result["label"] = f"cat at {time.time()}"
        return result

    for _ in range(6):
        answer(torch.randn(4, 8))


with socket.socket() as server:
    server.bind(("127.0.0.1", options.port))
    main()
