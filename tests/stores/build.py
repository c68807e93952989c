"""Write a small store as this version makes it: `python tests/stores/build.py`.

Run it once when RECORD_VERSION changes, and never replace a released one: the tests prove with
these that stored runs still open.
"""

import sqlite3
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

from qksweep.tracking.record import RECORD_VERSION

QKSWEEP = Path(sys.executable).with_name("qksweep")

with tempfile.TemporaryDirectory() as folder:
    for sweep in (
        "-m model=qsvm,rbf_svm map=custom scale=0.1,1",
        "model=vqc model.optimizer=adam model.iterations=3",
    ):
        subprocess.run([QKSWEEP, *sweep.split()], cwd=folder, check=True)
    db = sqlite3.connect(Path(folder, "mlflow.db"))
    db.execute("UPDATE tags SET value = 'sample' WHERE key IN ('machine', 'process')")
    db.execute("UPDATE runs SET user_id = 'sample'")
    dump = "\n".join(db.iterdump()).replace(folder, "/elsewhere")
    target = Path(__file__).with_name(f"v{RECORD_VERSION}.zip")
    with zipfile.ZipFile(target, "x", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("mlflow.sql", dump)
        for path in Path(folder).glob("mlruns/*/*/artifacts/*"):
            archive.write(path, path.relative_to(folder))
