"""A study's circuits as files, and the counts that a device has measured for them."""

import io
import json
import re
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import Any

from qiskit import qpy

from qksweep.spec.run import RunSpec
from qksweep.tracking.record import Record


def circuit_files(run: Record, config: Mapping[str, Any], columns: int) -> dict[str, bytes]:
    """Its map as QPY, named by the run's `circuit_hash`. A search among maps has several."""
    spec = RunSpec.of_stored(config, {})
    maps = {}
    for each in spec.candidates or [spec]:
        features = each.settings.features if "features" in spec.search else columns
        maps[each.parts["map"].key, features] = each.parts["map"]
    files = {}
    for number, ((_, features), part) in enumerate(maps.items(), 1):
        qpy.dump(part(features=features, seed=spec.settings.seeds.model), buffer := io.BytesIO())
        words = [run.meaning.circuit_hash[:8], re.sub(r"\W", "_", part.name)]
        if len(maps) > 1:
            words.append(str(number))
        files[f"{'-'.join(words)}.qpy"] = buffer.getvalue()
    return files


def ledger_files(ledger: Path, job_ids: Collection[str]) -> Iterator[tuple[str, list[Path]]]:
    """For each of these jobs that the ledger has: its id, and its files with its circuit's."""
    for entry in ledger.glob("*/*.job.json"):
        job = json.loads(entry.read_bytes())
        if job["job_id"] in job_ids and job["state"] == "done":
            own = entry.parent.glob(f"{job['tag']}.*.json")
            yield (
                job["job_id"],
                [*own, entry.with_name("circuit.qpy"), entry.with_name("circuit.json")],
            )
