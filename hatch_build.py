"""Put `conf` and the commit into a built package. An editable install reads both in place."""

import json
import runpy
import tempfile
from pathlib import Path

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class StampCommit(BuildHookInterface):
    def initialize(self, version, build_data):
        self.folder = tempfile.TemporaryDirectory()
        package = Path(self.root, "src", "qksweep")
        if version == "editable":
            return
        if self.target_name == "wheel":
            build_data["force_include"][str(Path(self.root, "conf"))] = "qksweep/conf"
        git = runpy.run_path(str(package / "tracking" / "git.py"))
        if (package / git["STAMP"]).exists():
            return
        stamp = Path(self.folder.name, git["STAMP"])
        stamp.write_text(json.dumps(git["git_state"](package)))
        inside = "qksweep" if self.target_name == "wheel" else "src/qksweep"
        build_data["force_include"][str(stamp)] = f"{inside}/{stamp.name}"

    def finalize(self, version, build_data, artifact_path):
        self.folder.cleanup()
