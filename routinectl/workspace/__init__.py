"""The files that the agent works on, and what it made of them."""

from routinectl.workspace.change import Captured
from routinectl.workspace.commits import find_commit
from routinectl.workspace.files import collect_files, read_file, write_file
from routinectl.workspace.memory import pack_folder, unpack_folder
from routinectl.workspace.opening import clone_beside, empty, in_place, open_checkout
from routinectl.workspace.workspace import Workspace

__all__ = [
    "Captured",
    "Workspace",
    "clone_beside",
    "collect_files",
    "empty",
    "find_commit",
    "in_place",
    "open_checkout",
    "pack_folder",
    "read_file",
    "unpack_folder",
    "write_file",
]
