"""Print release notes for the commits since the last tag, grouped by the part that each changed most."""

import subprocess
from collections import Counter, defaultdict


def git(*arguments):
    return subprocess.run(["git", *arguments], capture_output=True, encoding="utf-8", check=False).stdout


def part_of(paths):
    """Source outranks its tests and docs."""
    parts = [path.split("/")[1].removesuffix(".py") for path in paths if path.startswith("routinectl/")]
    parts = parts or [path.split("/")[0] if "/" in path else "project" for path in paths]
    return Counter(parts).most_common(1)[0][0] if parts else "project"


def main():
    tag = git("describe", "--tags", "--abbrev=0").strip()
    log = git(
        "log", "--no-merges", "--reverse", "--name-only", "--format=%x00%s (%h)", f"{tag}..HEAD".lstrip(".")
    )
    notes = defaultdict(list)
    for commit in log.split("\0")[1:]:
        subject, *paths = commit.strip().splitlines() or [""]
        notes[part_of(list(filter(None, paths)))].append(subject)
    print(f"# Changes since {tag or 'the first commit'}")
    for part, subjects in sorted(notes.items()):
        print(f"\n## {part}\n", *(f"- {subject}" for subject in subjects), sep="\n")


if __name__ == "__main__":
    main()
