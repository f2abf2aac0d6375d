"""Loaded by a warm job's Python as it starts: links routinectl's libraries where pip would install them.

They are the same pinned sets, installed once and compiled, which saves each job about three seconds.
"""

import os
import sys


def link(installed):
    for argument in sys.orig_argv:
        folder, found, name = argument.removeprefix("--target=").rpartition("/routinectl/libraries/")
        if found and argument.startswith("--target="):
            os.makedirs(folder + found, exist_ok=True)  # noqa: PTH103 (pathlib would slow every start)
            os.symlink(f"{installed}/{name}", folder + found + name)  # noqa: PTH211
            os._exit(0)
