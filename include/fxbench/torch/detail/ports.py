R"""(ports: lets a second copy of a distributed script run beside the first."""

import contextlib
import os
import socket
from typing import Any


def use_other_ports(torch: Any, folder: str) -> None:
    """Its stores meet on free ports in place of those that it names. `folder` keeps the pairs."""
    if not torch.distributed.is_available():
        return
    usual = torch.distributed.TCPStore

    def paired(port: int, other: int) -> int:
        """The first process to ask decides."""
        with contextlib.suppress(FileExistsError):
            os.symlink(str(other), link := os.path.join(folder, f"port-{port}"))
        return int(os.readlink(link))

    def in_place_of(port: int) -> int:
        with socket.socket() as free:
            free.bind(("127.0.0.1", 0))
            return port and paired(port, free.getsockname()[1])

    def new_store(store: Any, *args: Any, **kwargs: Any) -> None:
        if len(args) > 1:
            args = args[0], in_place_of(args[1]), *args[2:]
        elif "port" in kwargs and kwargs.get("master_listen_fd") is None:
            kwargs["port"] = in_place_of(kwargs["port"])
        make(store, *args, **kwargs)
        paired(store.port, store.port)  # It may tell others where it really is.

    make, usual.__init__ = usual.__init__, new_store


""")"""
