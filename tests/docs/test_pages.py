"""Follow the README, the tutorial and the how-to pages as a reader would, in an empty folder.

| A block of                | Is                                                                   |
| sh                        | Run, command by command. `RUN` stands for the id of a finished run   |
| python                    | Run, with the names of the page's earlier blocks                     |
| python, yaml: `# a/b.ext` | Saved as that file, for a later command                              |
| text                      | Looked for in what the block before printed. `...` skips some of it  |

Any other block or command fails the page.
"""

import contextlib
import io
import os
import re
import shlex
import shutil
import signal
import socket
import subprocess
import sys
import time
import tomllib
import urllib.request
import zipfile
from pathlib import Path

import pytest
from support import ROOT, ask, client, free_port, run

FENCED = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
OTHER_CODE = re.compile(r"```|~~~|<pre|\n\n(    |\t)")
FILE_NAME = re.compile(r"(?:# @package \w+\n)?# ([\w/]+\.(?:py|yaml))\n")
LINK = re.compile(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)")
FILE_TOOLS = ("cat", "cp", "head", "ls", "mkdir", "mv", "unzip")


def text_of(page):
    return (ROOT / page).read_text("utf-8")


def pages_under(heading):
    section = text_of("README.md").split(f"\n### {heading}\n")[1].split("\n#")[0]
    return list(dict.fromkeys(page for page, _ in LINK.findall(section)))


def commands_in(block):
    for line in block.replace("\\\n", " ").splitlines():
        for command in line.split(" && "):
            if words := shlex.split(command, comments=True):
                yield words


class Reader:
    """Does what a page says. qksweep runs in this process, which spares its imports."""

    def __init__(self, monkeypatch):
        self.monkeypatch = monkeypatch
        self.names = {"__name__": "__main__"}

    def follow(self, page):
        assert not OTHER_CODE.search(FENCED.sub("", page)), "nothing runs a block of this form"
        printed, unused_files = "", []
        for language, block in FENCED.findall(page):
            if language == "text":
                parts = (re.escape(" ".join(part.split())) for part in block.split("..."))
                found = re.search(".*".join(parts), " ".join(printed.split()))
                assert found, f"the page quotes\n{block}\nbut this was printed:\n{printed}"
            elif named := FILE_NAME.match(block):
                Path(named[1]).parent.mkdir(parents=True, exist_ok=True)
                Path(named[1]).write_text(block, "utf-8")
                unused_files.append(named[1])
            else:
                assert language in ("sh", "python"), f"nothing runs this block:\n{block}"
                printed = self.shell(block) if language == "sh" else self.python(block)
                unused_files = []
        assert not unused_files, f"nothing runs after {unused_files}"

    def python(self, code):
        with contextlib.redirect_stdout(io.StringIO()) as printed:
            exec(code, self.names)
        return printed.getvalue()

    def shell(self, block):
        return "".join(self.command(words) for words in commands_in(block))

    def command(self, words):
        match [a_finished_run() if word == "RUN" else word for word in words]:
            case [*command, ">", file]:
                Path(file).write_text(self.command(command), "utf-8")
            case ["qksweep", *arguments] | ["python", "-m", "src.run", *arguments]:
                return run(*arguments).out
            case ["qksweep-query", *arguments] | ["python", "-m", "src.query", *arguments]:
                return ask(*arguments).out
            case ["python", "-c", code]:
                return self.python(code)
            case ["python", "-m", "zipfile", *arguments]:
                zipfile.main(arguments)
            case ["mlflow", "ui", *options]:
                open_mlflow_ui(options)
            case ["cd", folder]:
                self.monkeypatch.chdir(folder)
            case ["export", "QISKIT_IBM_TOKEN=..."]:
                self.monkeypatch.setenv("QISKIT_IBM_TOKEN", self.token)
            case [tool, *arguments] if tool in FILE_TOOLS:
                if not shutil.which(tool):
                    pytest.skip(f"{tool} is not installed")
                return subprocess.check_output([tool, *arguments], text=True)
            case _:
                check_setup(words)
        return ""


def a_finished_run():
    studies = [s.experiment_id for s in client().search_experiments() if s.name != "qksweep plans"]
    return client().search_runs(studies, "attributes.status = 'FINISHED'")[0].info.run_id


def check_setup(words):
    """These would reach a registry, or start the tests again. cli/test_install.py installs."""
    match words:
        case ["python", "-m", "venv", _] | ["source", ".venv/bin/activate"]:
            pass
        case ["make", target]:
            assert f"\n{target}:" in text_of("Makefile")
        case ["pip", "install", "-r", file]:
            assert Path(file).is_file()
        case ["pip", "install", target] | ["pip", "install", "-e", target]:
            extras = tomllib.loads(text_of("pyproject.toml"))["project"]["optional-dependencies"]
            assert target in (".", *(f".[{extra}]" for extra in extras))
        case _:
            raise AssertionError(f"nothing runs this command: {shlex.join(words)}")


def open_mlflow_ui(options):
    port, run_id = free_port(), a_finished_run()
    command = [sys.executable, "-m", "mlflow", "ui", *options, f"--port={port}", "--workers=1"]
    env = os.environ | {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
    server = subprocess.Popen(command, env=env, start_new_session=True)
    address = f"http://127.0.0.1:{port}/get-artifact?run_uuid={run_id}&path=config.yaml"
    try:
        for _ in range(1200):
            assert server.poll() is None, "mlflow ui has ended"
            with (
                contextlib.suppress(ConnectionError),
                socket.create_connection(("127.0.0.1", port)),
            ):
                break
            time.sleep(0.1)
        with urllib.request.urlopen(address, timeout=120) as reply:
            assert b"scale:" in reply.read()
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(server.pid, signal.SIGKILL)
        server.wait()


@pytest.fixture
def reader(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    yield Reader(monkeypatch)
    for file in tmp_path.glob("*.py"):
        sys.modules.pop(file.stem, None)


@pytest.mark.parametrize("page", ["README.md", *pages_under("Tutorial"), *pages_under("How to")])
@pytest.mark.slow
def test_a_page_works_as_written(page, reader, request):
    if "QISKIT_IBM_TOKEN" in text_of(page):
        request.getfixturevalue("service")
        reader.token = os.environ.pop("QISKIT_IBM_TOKEN")  # until the page exports it
    reader.follow(text_of(page))


@pytest.mark.parametrize(
    ("page", "complaint"),
    [
        ("```bash\nqksweep\n```", "nothing runs this block"),
        ("```yaml\nscale: 1\n```", "nothing runs this block"),
        ("```yaml\n# parts/map/a.yaml\nreps: 1\n```", "nothing runs after"),
        ("- A list:\n  ```sh\n  qksweep\n  ```", "a block of this form"),
        ("Indented:\n\n    qksweep\n", "a block of this form"),
        ("```sh\nsbatch job.sh\n```", "nothing runs this command"),
        ('```sh\npip install ".[nothing]"\n```', "nothing"),
        ("```sh\nqksweep scael=1\n```", "scael"),
        ("```python\nprint('a 0.5 b')\n```\n```text\na ... 0.6\n```", "the page quotes"),
    ],
)
def test_a_page_fails_if_it_is_wrong_or_not_run(reader, page, complaint):
    with pytest.raises(AssertionError, match=complaint):
        reader.follow(page)


def test_make_sweep_runs_the_readmes_commands():
    recipe = text_of("Makefile").split("\nsweep:")[1].split("\n\n")[0]
    first, second = re.findall(r"\$\(BIN\)/(.*)", recipe)
    assert first in text_of("README.md") and second in text_of("README.md")


def test_the_index_lists_each_page_once():
    kinds = ("Tutorial", "How to", "Reference", "Findings")
    listed = [page for kind in kinds for page in pages_under(kind)]
    assert sorted(listed) == sorted(f"docs/{page.name}" for page in ROOT.glob("docs/*.md"))


def test_every_link_leads_somewhere():
    broken = []
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]:
        for file, anchor in LINK.findall(FENCED.sub("", text_of(page))):
            target = page.parent / file if file else page
            if not target.exists() or (anchor and anchor not in anchors_of(target)):
                broken.append(f"{page.name}: {file}#{anchor}")
    assert broken == []


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", FENCED.sub("", text_of(page)), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}
