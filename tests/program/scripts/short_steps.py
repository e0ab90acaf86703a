"""A step that follows a pause takes 15 ms more, as if it found its caches cold."""

import resource
import socket
import sys
import time

import torch


def pauses():
    return resource.getrusage(resource.RUSAGE_THREAD).ru_nvcsw


server = socket.create_connection(("127.0.0.1", int(sys.argv[1])))
if not server.recv(1):
    sys.exit("the server is full")
model = torch.compile(torch.nn.Linear(8, 8), backend="eager")
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
seen = pauses()
while True:
    if pauses() > seen:
        time.sleep(0.015)
    server.sendall(b".")
    model(torch.ones(8)).sum().backward()
    seen = pauses()
    optimizer.step()
