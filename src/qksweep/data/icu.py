"""The synthetic ICU cohort of T. Jani's article. It holds no real patients."""

from collections.abc import Callable
from typing import Annotated

import numpy as np
import pandas as pd
from annotated_types import Ge

from qksweep.data.dataset import Dataset

ROWS = 5000
APACHE = "apache_4a_hospital_death_prob"

# column: (distribution, its parameters, the range it is clipped to), in the order of drawing
_MEASUREMENTS = {
    "age": ("normal", (63, 17), (16, 95)),
    "bmi": ("normal", (28, 7), (14, 60)),
    "pre_icu_los_days": ("exponential", (0.6,), (0, 30)),
    "heart_rate_apache": ("normal", (95, 25), (30, 220)),
    "map_apache": ("normal", (78, 18), (30, 180)),
    "temp_apache": ("normal", (36.8, 0.9), (32, 41)),
    "resprate_apache": ("normal", (20, 6), (6, 50)),
    "wbc_apache": ("folded", (11, 6), (0.1, 50)),
    "creatinine_apache": ("folded", (1.3, 1.1), (0.1, 12)),
    "bun_apache": ("folded", (25, 18), (2, 150)),
    "glucose_apache": ("folded", (140, 60), (30, 600)),
    "hemaglobin_apache": ("normal", (11.5, 2.3), (4, 20)),
    "sodium_apache": ("normal", (138, 5), (115, 165)),
}
_COMA_SCALE: dict[str, dict] = {
    "gcs_eyes_apache": {1: 0.10, 2: 0.10, 3: 0.15, 4: 0.65},
    "gcs_motor_apache": {1: 0.06, 2: 0.04, 3: 0.05, 4: 0.10, 5: 0.15, 6: 0.60},
    "gcs_verbal_apache": {1: 0.10, 2: 0.05, 3: 0.10, 4: 0.15, 5: 0.60},
}
_ADMISSION: dict[str, dict] = {
    "gender": {"M": 0.55, "F": 0.45},
    "ethnicity": {
        "Caucasian": 0.70,
        "African American": 0.10,
        "Hispanic": 0.08,
        "Asian": 0.05,
        "Native American": 0.02,
        "Other/Unknown": 0.05,
    },
    "icu_type": {
        "MICU": 0.30,
        "SICU": 0.20,
        "CCU-CTICU": 0.15,
        "Med-Surg ICU": 0.20,
        "Cardiac ICU": 0.10,
        "Neuro ICU": 0.05,
    },
    "elective_surgery": {0: 0.80, 1: 0.20},
}
# column: (weight, centre) in the severity score
_SEVERITY = {
    "age": (0.02, 65),
    "heart_rate_apache": (0.04, 90),
    "map_apache": (-0.05, 75),
    "resprate_apache": (0.05, 18),
    "creatinine_apache": (0.15, 1),
    "bun_apache": (0.02, 25),
    "glucose_apache": (0.005, 130),
    "hemaglobin_apache": (-0.05, 12),
    "gcs_eyes_apache": (-0.3, 4),
    "gcs_motor_apache": (-0.2, 6),
    "gcs_verbal_apache": (-0.2, 5),
    "elective_surgery": (-0.5, 0),
}
COLUMNS = [*_MEASUREMENTS, *_COMA_SCALE, APACHE, *_ADMISSION]


def icu(seed: Annotated[int, Ge(0)] = 42) -> Dataset:
    rng = np.random.default_rng(seed)
    table = {}
    for name, (kind, parameters, limits) in _MEASUREMENTS.items():
        draw: Callable = rng.exponential if kind == "exponential" else rng.normal
        values = draw(*parameters, ROWS)
        if kind == "folded":
            values = np.abs(values)
        table[name] = np.clip(values, *limits)
    for name, shares in (_COMA_SCALE | _ADMISSION).items():
        table[name] = rng.choice(list(shares), ROWS, p=list(shares.values()))

    severity = 0.2 * np.abs(table["temp_apache"] - 37)
    severity += sum(weight * (table[name] - mid) for name, (weight, mid) in _SEVERITY.items())
    table[APACHE] = np.clip(_sigmoid(severity - 2.5) + rng.normal(0, 0.04, ROWS), 0.001, 0.999)
    risk = _sigmoid(severity - 2.7 + rng.normal(0, 0.5, ROWS))
    died = rng.random(ROWS) < risk

    for name in [*_MEASUREMENTS, APACHE]:
        table[name][rng.random(ROWS) < 0.03] = np.nan
    return Dataset(pd.DataFrame(table)[COLUMNS], died, synthetic=True, published_order=True)


def _sigmoid(x: np.ndarray) -> np.ndarray:
    return 1 / (1 + np.exp(-x))
