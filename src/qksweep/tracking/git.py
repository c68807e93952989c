"""The commit of qksweep's own source. The wheel's build hook runs this file too."""

import json
import subprocess
from pathlib import Path

STAMP = "build.json"


def git_state(package: Path) -> dict[str, str]:
    """Commit and dirty flag: from the stamp in a built package, else from its own checkout."""
    if (package / STAMP).is_file():
        stamped: dict[str, str] = json.loads((package / STAMP).read_text())
        return stamped
    root = package.parents[1]

    def git(*arguments: str) -> str:
        command = ["git", "--no-optional-locks", "-C", str(root), *arguments]
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout.strip()

    try:
        # A copy inside someone else's repository must not claim that repository's commit.
        if (root / ".git").exists() and git("ls-files", "src/qksweep/tracking/git.py"):
            changes = git("status", "--porcelain", "--", "src", "conf", "pyproject.toml")
            return {"commit": git("rev-parse", "HEAD"), "dirty": str(bool(changes)).lower()}
    except (OSError, subprocess.CalledProcessError):
        pass
    return {"commit": "unknown", "dirty": "unknown"}
