"""The runtime that workflows run: the installed package, zipped into the user's repository."""

import zlib
from io import BytesIO
from pathlib import Path
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile, ZipInfo

ARCHIVE = ".github/routinectl.pyz"
# In routinectl's own repository the workflows run the source, so that no archive is committed.
SOURCE_LAUNCHER = "routinectl/workflows/launcher.py"
PACKAGE = Path(__file__).parent.parent
_SUFFIXES = (".py", ".json", ".txt", ".jinja", ".yaml", ".md")


def members() -> dict[str, bytes]:
    served = PACKAGE / "web"  # no job runs it
    files = sorted(f for f in PACKAGE.rglob("*") if f.suffix in _SUFFIXES and not f.is_relative_to(served))
    found = {
        f"routinectl/{file.relative_to(PACKAGE).as_posix()}": file.read_bytes().replace(b"\r\n", b"\n")
        for file in files
    }
    return {"__main__.py": found[SOURCE_LAUNCHER], **found}


def build() -> bytes:
    buffer = BytesIO()
    with ZipFile(buffer, "w") as archive:
        for name, content in members().items():
            member = ZipInfo(name)  # dated 1980, so that the same source gives the same archive
            member.create_system, member.external_attr = 3, 0o644 << 16
            archive.writestr(member, content, ZIP_DEFLATED)
    return buffer.getvalue()


def verb(file: Path) -> str | None:
    """What `file` needs. Members are compared, since zlib versions pack the same ones differently."""
    if file.is_symlink() or file.is_dir():
        return "taken"
    if not file.exists():
        return "created"
    try:
        with ZipFile(file) as archive:
            held = {name: archive.read(name) for name in archive.namelist()}
    except (BadZipFile, zlib.error):
        return "updated"  # a merge or a line-end filter has damaged it
    if "routinectl/__init__.py" not in held:
        return "taken"
    return None if held == members() else "updated"
