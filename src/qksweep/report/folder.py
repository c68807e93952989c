"""The folder of one report: its name, and the figures in it."""

import base64
import re
import textwrap
from dataclasses import dataclass
from pathlib import Path

from qksweep.content import digest
from qksweep.report.figures.style import GREY, Drawn

DPI = 200
PIXELS_AN_INCH = 120
LONGEST_NAME = 100


@dataclass(frozen=True)
class Picture:
    """A saved figure, as the page shows it. `name` is that of its two files."""

    name: str
    title: str
    caption: str
    image: str
    width: int


class Folder:
    def __init__(self, path: Path) -> None:
        self.path, self.page = path, path / "report.html"
        self._names: set[str] = set()

    def save(self, drawn: Drawn, name: str, about: str, origin: str) -> Picture:
        """The figure says what it is `about`, as it may be used without the page."""
        figure, name = drawn.figure, self._unused(file_name(name))
        heading = textwrap.fill(about, int(14 * figure.get_figwidth()))
        figure.set_figheight(figure.get_figheight() + 0.2)
        figure.suptitle(heading, x=0.005, ha="left", color=GREY, fontsize=8)
        self.path.mkdir(parents=True, exist_ok=True)
        png = self.path / f"{name}.png"
        figure.savefig(png, dpi=DPI, metadata={"Description": origin})
        figure.set_layout_engine("none")  # the layout is done, and is most of the cost
        figure.savefig(self.path / f"{name}.pdf", dpi=DPI, metadata={"Subject": origin})
        image = base64.b64encode(png.read_bytes()).decode()
        width = round(figure.get_figwidth() * PIXELS_AN_INCH)
        return Picture(name, drawn.title, drawn.caption, image, width)

    def finish(self, html: str) -> Path:
        """Figures that only the page before had are removed. No other file is touched."""
        before = self.page.read_text("utf-8") if self.page.exists() else ""
        for name in set(re.findall(r'<figure id="([\w-]+)">', before)) - self._names:
            (self.path / f"{name}.png").unlink(missing_ok=True)
            (self.path / f"{name}.pdf").unlink(missing_ok=True)
        self.path.mkdir(parents=True, exist_ok=True)
        self.page.write_text(html, "utf-8")
        return self.page

    def _unused(self, wanted: str) -> str:
        name, count = wanted, 1
        while name in self._names:
            count += 1
            name = f"{wanted}-{count}"
        self._names.add(name)
        return name


def default_folder(study: str, options: list[str]) -> Path:
    """Filters and options can change the answer, so each set of them has a folder of its own."""
    name = file_name(study)
    if options:
        name += f"-{file_name(' '.join(options))}-{digest(options)[:6]}"
    return Path("report", name)


def file_name(text: str) -> str:
    return re.sub(r"[^\w-]", "_", text)[:LONGEST_NAME]
