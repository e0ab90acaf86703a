R"""(plain_side: answers a trial's requests in a Python process that has nothing but torch."""

import json
import os
import select
import signal
import socket
import threading
from typing import Any

from ...python.detail.interpreter import failure_of, import_or_skip, run


def end_with_parent(descriptor: int) -> None:
    hangup = select.poll()
    hangup.register(descriptor, select.POLLRDHUP)
    hangup.poll()
    os.killpg(os.getpid(), signal.SIGKILL)


def answer_plainly(request: list[Any], scope: dict[str, Any]) -> dict[str, Any]:
    """As Server does in server.hpp. Of its requests, this takes `run`, and passes over `setup`."""
    try:
        if request[0] != "run":
            return {"value": True}
        import_or_skip("\n".join(request[1]["imports"]), scope)
        for helper in request[1]["helpers"]:
            run(helper, "exec", scope)
        return {"value": str(run(request[1]["call"], "eval", scope))}
    except BaseException as error:
        kind, reason = failure_of(error)
        problem = {"status": "skipped" if kind == "Skipped" else "failed", "reason": reason}
        return {"value": None, "problem": problem, "bad_input": kind == "InputError"}


def serve_plainly(descriptor: int) -> None:
    os.set_inheritable(descriptor, False)
    threading.Thread(target=end_with_parent, args=(descriptor,), daemon=True).start()
    scope = {"__name__": "fxbench_script"}
    with socket.socket(fileno=descriptor).makefile("rw", encoding="utf-8") as parent:
        for line in parent:
            print(json.dumps(answer_plainly(json.loads(line), scope)), file=parent, flush=True)


""")"""
