from support import commit_all

from qksweep.tracking import provenance
from qksweep.tracking.git import git_state


def test_the_commit_is_the_codes_own(checkout, monkeypatch):
    package = checkout / "src" / "qksweep"
    commit_all(checkout.parent)
    assert git_state(package)["commit"] == "unknown"
    commit = commit_all(checkout)
    monkeypatch.setattr(provenance, "PACKAGE", package)
    code_hash = provenance.code_hash
    before = code_hash()
    (checkout / "README.md").write_text("Other docs")
    assert (git_state(package), code_hash()) == ({"commit": commit, "dirty": "false"}, before)
    (package / "stats" / "new.py").write_text("x = 1")
    assert git_state(package)["dirty"] == "true" and code_hash() != before
