"""What must be read with a table: gaps, doubtful choices and warnings from its runs."""

from collections import Counter
from collections.abc import Iterable, Iterator

from qksweep.query.study import Cell, Study, grouped, rows_of, variant_of
from qksweep.tracking.record import OPERATIONAL, WARNING, Record

LISTED = 8
_MAP_KEYS = ("map", "circuit", "plugin")


def some(items: Iterable[str]) -> str:
    items = list(dict.fromkeys(items))
    return "; ".join(items[:LISTED]) + f"; and {len(items) - LISTED} more" * (len(items) > LISTED)


def about_study(study: Study) -> Iterator[str]:
    firsts = [records[0] for records in study.contexts()]
    if len(firsts) > 1:
        aspects = {
            "data": {r.tags["data_hash"] for r in firsts},
            "protocol": {
                str([v for k, v in sorted(r.params.items()) if "protocol" in k]) for r in firsts
            },
            "code": {r.tags["code_hash"] for r in firsts},
        }
        differing = " and ".join(name for name, values in aspects.items() if len(values) > 1)
        yield (
            f"These runs differ in {differing}, so they are shown apart. Pick one part with a "
            "filter: data=, protocol=, data_hash= or code_hash=."
        )
    done = {_cell_key(record) for record in study.finished}
    lost = [r for r in study.everything if r.status != "FINISHED" and _cell_key(r) not in done]
    if lost:
        yield f"Not counted: {some(f'{r.name} ({r.status})' for r in lost)}."
    warnings = Counter(
        text
        for record in study.finished
        for key, text in record.tags.items()
        if key.startswith(WARNING) and key != f"{WARNING}kernel"
    )
    yield from (text for text, _ in warnings.most_common(LISTED))


def _cell_key(record: Record) -> str:
    return str(sorted((k, v) for k, v in record.params.items() if k not in OPERATIONAL))


def about_cells(cells: list[Cell]) -> Iterator[str]:
    """For the cells of one context."""
    if gaps := list(_missing(cells)):
        yield f"Missing: {some(gaps)}."
    edges = [
        f"{label} ({', '.join(sorted({str(c.chosen.params['scale']) for c in edgy}))}"
        + (f", in {len(edgy)} of {len(all_)} seeds)" if len(all_) > 1 else ")")
        for label, all_ in grouped(cells, lambda cell: cell.label).items()
        if (edgy := [cell for cell in all_ if cell.at_edge and not cell.levels_off])
    ]
    if edges:
        yield f"Chosen at the edge of the grid, so a wider one may do better: {some(edges)}."
    flagged = (cell for cell in cells if _doubtful(cell.chosen))
    for text, members in grouped(flagged, lambda c: c.chosen.tags[f"{WARNING}kernel"]).items():
        yield f"{some(cell.label for cell in members)}: {text}"
    if twins := list(_same_kernels(cells)):
        yield f"These give the same kernel, so they are one model: {some(twins)}."


def _doubtful(run: Record) -> bool:
    """A large enough C makes up for a nearly constant kernel."""
    flag = run.tags.get("kernel_flag")
    return flag == "concentrated" or (
        flag == "constant" and not isinstance(run.params.get("C"), str)
    )


def _missing(cells: list[Cell]) -> Iterator[str]:
    """Scales and seeds that a model lacks. Another model's grid counts if it is a superset."""
    grids = {(cell.chosen.params["model"], frozenset(cell.scales)) for cell in cells}
    for cell in (cell for cell in cells if cell.scales):
        model, own = cell.chosen.params["model"], set(cell.scales)
        wider = (g for m, g in grids if len(g) > 1 and (g > own or (m == model and len(own) > 1)))
        if lacking := sorted(set().union(*wider) - own):
            scales = ",".join(map(str, lacking))
            yield f"{cell.label} scale={scales} seed={cell.chosen.params['seed']}"
    splits = {cell.seeds[0] for cell in cells}
    for label, members in grouped(cells, lambda cell: cell.label).items():
        if absent := splits - {cell.seeds[0] for cell in members}:
            yield f"{label} seed={','.join(map(str, sorted(absent)))}"


def _same_kernels(cells: list[Cell]) -> Iterator[str]:
    """Two maps are one if four statistics of their kernels agree at every scale that they share."""

    def signature(run: Record) -> list[float]:
        names = ("offdiag_mean", "offdiag_std", "offdiag_median", "alignment")
        return [run.metrics[name] for name in names]

    def setting(cell: Cell) -> tuple:
        others = (item for item in variant_of(cell.chosen) if not item[0].startswith(_MAP_KEYS))
        return rows_of(cell.chosen), *others

    kernels = (c for c in cells if "map" in c.chosen.params and "alignment" in c.chosen.metrics)
    for peers in grouped(kernels, setting).values():
        curves = [(c.label, {r.params["scale"]: signature(r) for r in c.runs}) for c in peers]
        for i, (label, curve) in enumerate(curves):
            for other, theirs in curves[:i]:
                pairs = [
                    p for s in curve.keys() & theirs for p in zip(curve[s], theirs[s], strict=True)
                ]
                if pairs and other != label and all(abs(a - b) <= 1e-9 * abs(a) for a, b in pairs):
                    yield f"{other} and {label}"
