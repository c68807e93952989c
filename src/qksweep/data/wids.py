"""The real ICU stays of the WiDS Datathon 2020 (MIT GOSSIS, on Kaggle)."""

from pathlib import Path

from qksweep.data.dataset import Dataset
from qksweep.data.icu import APACHE, COLUMNS
from qksweep.data.table import table
from qksweep.errors import InputError

COMPETITION = "widsdatathon2020"
FILE = "training_v2.csv"


def wids(path: str | None = None) -> Dataset:
    columns = [name.replace("hemaglobin", "hematocrit") for name in COLUMNS]
    # Each stay is one row. The ids that repeat are those of hospitals and their units.
    data = table(path or str(_download()), "hospital_death", keep=list(columns), group=False)
    X = data.X.rename(columns=str.lower)[columns]
    return Dataset(X.assign(**{APACHE: X[APACHE].mask(X[APACHE] < 0)}), data.y)


def _download() -> Path:
    try:
        import kagglehub

        return Path(kagglehub.competition_download(COMPETITION)) / FILE
    except Exception as error:  # only its kind is shown, since its text may quote credentials
        raise InputError(
            f"Could not fetch WiDS 2020 from Kaggle ({type(error).__name__}). That needs "
            "`pip install kagglehub`, Kaggle credentials, and the rules accepted at "
            f"https://www.kaggle.com/c/{COMPETITION}. Or get {FILE} there and set data.path."
        ) from None
