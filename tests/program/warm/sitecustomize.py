"""Spares a Python the import of PyTorch, by handing its work to a fork of one that has done that.

With this folder on PYTHONPATH, it acts on `python script.py` and on fxbench's fork server. The
first of each kind leaves a server behind, which ends when it has been idle for a while.
"""

import atexit
import contextlib
import fcntl
import gc
import hashlib
import json
import os
import resource
import runpy
import select
import signal
import socket
import sys
import tempfile
import traceback

IDLE_SECONDS = 60
LIMITS = resource.RLIMIT_RSS, resource.RLIMIT_FSIZE, resource.RLIMIT_AS
HERE = os.path.dirname(__file__)


def server_folder(role):
    program = os.stat("/proc/self/exe")
    kind = role, sys.prefix, program.st_ino, program.st_mtime_ns, os.stat(__file__).st_mtime_ns
    digest = hashlib.sha256(repr(kind).encode()).hexdigest()[:12]
    folder = os.path.join(tempfile.gettempdir(), f"fxbench-tests-{os.getuid()}-{digest}")
    os.makedirs(folder, 0o700, exist_ok=True)
    assert os.stat(folder).st_uid == os.getuid()
    return folder


def preload(folder):
    os.environ |= {"PYTORCH_NVML_BASED_CUDA_CHECK": "1", "TORCHINDUCTOR_CACHE_DIR": folder}
    gc.disable()
    import torch._inductor.codegen.cpp
    import torch._inductor.compile_fx

    torch._inductor.codecache.torch_key()
    gc.freeze()
    gc.enable()


def attend(connection):
    """Forks, and returns the request in the fork. It tells the client how the fork ended."""
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    _, descriptors, *_ = socket.recv_fds(connection, 1, 8)
    with connection.makefile("rb") as stream:
        request = json.loads(stream.readline())
    if (child := os.fork()) == 0:
        connection.close()
        os.setpgid(0, 0)
        moved = [fcntl.fcntl(one, fcntl.F_DUPFD, 100) for one in descriptors]
        for one in descriptors:
            os.close(one)
        for number, one in enumerate(moved):
            os.dup2(one, number)
            os.close(one)
        os.chdir(request["folder"])
        os.umask(request["mask"])
        os.sched_setaffinity(0, request["cores"])
        for limit, values in zip(LIMITS, request["limits"], strict=True):
            resource.setrlimit(limit, values)
        os.environ.clear()
        os.environ.update(request["variables"])
        return request
    for one in descriptors:
        os.close(one)
    if connection in select.select([connection, os.pidfd_open(child)], [], [])[0]:
        os.killpg(child, signal.SIGKILL)
    with contextlib.suppress(OSError):
        connection.sendall(str(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])).encode())
    os._exit(0)


def serve(listener, folder):
    """Returns only in a fork, with its request."""
    os.setsid()
    os.chdir("/")
    listener = socket.socket(fileno=fcntl.fcntl(listener.detach(), fcntl.F_DUPFD, 90))
    os.closerange(0, 90)
    for _ in range(5):  # The numbers that a fork is given stay free of other files.
        os.open(os.devnull, os.O_RDWR)
    preload(folder)
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    while True:
        if not select.select([listener], [], [], IDLE_SECONDS)[0]:
            with open(os.path.join(folder, "lock"), "w") as lock:
                fcntl.flock(lock, fcntl.LOCK_EX)
                if not select.select([listener], [], [], 0)[0]:
                    os.unlink(os.path.join(folder, "socket"))
                    os._exit(0)
        connection = listener.accept()[0]
        if os.fork() == 0:
            listener.close()
            return attend(connection)
        connection.close()


def hand_over(role, descriptors):
    """Ends this process as the fork ends. It returns in the fork."""
    folder = server_folder(role)
    address = os.path.join(folder, "socket")
    connection = socket.socket(socket.AF_UNIX)
    lock = os.open(os.path.join(folder, "lock"), os.O_WRONLY | os.O_CREAT)
    fcntl.flock(lock, fcntl.LOCK_EX)
    if connection.connect_ex(address):
        with contextlib.suppress(FileNotFoundError):
            os.unlink(address)
        listener = socket.create_server(address, family=socket.AF_UNIX)
        if os.fork() == 0:
            connection.close()
            return serve(listener, folder)
        listener.close()
        connection.connect(address)
    fcntl.flock(lock, fcntl.LOCK_UN)
    request = {"folder": os.getcwd(), "variables": dict(os.environ), "words": sys.argv}
    request |= {"mask": os.umask(0), "cores": list(os.sched_getaffinity(0))}
    request["limits"] = list(map(resource.getrlimit, LIMITS))
    socket.send_fds(connection, [b"."], list(range(descriptors)))
    connection.sendall(json.dumps(request).encode() + b"\n")
    status = int(connection.recv(16))
    if status < 0:
        with contextlib.suppress(OSError):
            signal.signal(-status, signal.SIG_DFL)
        os.kill(os.getpid(), -status)
    os._exit(status)


def run_script(words):
    sys.argv, status = words, 0
    sys.path.insert(0, os.path.dirname(os.path.abspath(words[0])))
    try:
        runpy.run_path(words[0], run_name="__main__")
    except SystemExit as end:
        status = end.code or 0
        if not isinstance(status, int):
            print(status, file=sys.stderr)
            status = 1
    except BaseException:
        traceback.print_exc()
        status = 1
    atexit._run_exitfuncs()
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(status)


def main():
    sys.path.remove(HERE)
    with open("/proc/self/environ") as file:  # The fork server has unset its variable by now.
        worker = [one for one in file.read().split("\0") if one.startswith("FXBENCH_WORKER=")]
    del os.environ["PYTHONPATH"]
    if worker:
        hand_over(worker[0], descriptors=5)
    elif sys.argv[0].endswith(".py"):
        run_script(hand_over("script", descriptors=3)["words"])


main()
