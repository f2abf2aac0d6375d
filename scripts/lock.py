"""Pin, by version and hash, the libraries that each kind of job installs."""

import subprocess
import sys
import tomllib
from pathlib import Path
from tempfile import TemporaryDirectory

ROOT = Path(__file__).parent.parent
FOLDER = ROOT / "routinectl" / "workflows" / "requirements"
CONFIG = ["cattrs", "click", "croniter", "google-re2", "jsonschema", "pyyaml", "wcmatch"]
JOBS = {
    "lint": [*CONFIG, "jinja2"],
    "control": [*CONFIG, "pygithub", "requests"],
    "agent": [*CONFIG, "aiohttp", "genai-prices", "h11", "pygithub", "requests"],
}


def compile_to(output, requirements, *flags):
    command = [Path(sys.executable).parent / "uv", "pip", "compile", "-", "--quiet", "--output-file", output]
    command += ["--universal", "--python-version=3.11", "--no-header", "--no-annotate", *flags]
    subprocess.run(command, input="\n".join(requirements), text=True, check=True)


def main():
    dependencies = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    with TemporaryDirectory() as scratch:
        # One resolution first, so that every job gets the same versions.
        versions = Path(scratch) / "versions.txt"
        compile_to(versions, dependencies)
        for job, names in JOBS.items():
            compile_to(FOLDER / f"{job}.txt", names, "--generate-hashes", "--constraints", versions)


if __name__ == "__main__":
    main()
