"""Moves the test process into a network namespace that has only loopback."""

import fcntl
import os
import shutil
import socket
import struct
import subprocess
import sys

UNSHARE = ["unshare", "--map-root-user", "--net"]
MARK = "ROUTINECTL_TESTS_ISOLATED"
SIOCSIFFLAGS, IFF_UP = 0x8914, 1


def is_isolated():
    return MARK in os.environ


def can_isolate():
    return (
        bool(shutil.which("unshare"))
        and not subprocess.run([*UNSHARE, "true"], capture_output=True).returncode
    )


def restart_isolated():
    """Replace this process by the same command in a new namespace."""
    os.execvpe("unshare", [*UNSHARE, sys.executable, *sys.orig_argv[1:]], {**os.environ, MARK: "1"})


def start_loopback():
    """A new namespace's loopback is down. The ioctl saves needing iproute2."""
    with socket.socket() as handle:
        fcntl.ioctl(handle, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))
