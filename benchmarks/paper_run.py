"""Where the time of one paper run goes, and the C search against scikit-learn's 90 fits."""

import time

from common import paper_rows
from sklearn.model_selection import GridSearchCV, ShuffleSplit
from sklearn.svm import SVC

from qksweep import feature_map, fidelity_kernel
from qksweep.models.class_pairs import solve_classes
from qksweep.models.penalty import C_GRID, choose_penalty, kernel_path
from qksweep.resources import one_thread_pool
from qksweep.tasks import BINARY


def clocked(work, *args):
    start = time.perf_counter()
    return work(*args), time.perf_counter() - start


def search(K, y):
    return choose_penalty("cv", BINARY, y, 42, kernel_path(K, y, solve_classes))


for features in (4, 12):
    design, load = clocked(paper_rows, features)
    with one_thread_pool():
        splits, reduce = clocked(design.splits)
    print(f"{features} features: load {load:.2f} s, reduce {reduce:.2f} s (each once in a sweep)")
    X, y, circuit = splits.train.X, splits.train.y, feature_map("iqp", features)
    search(fidelity_kernel(circuit, 0.1 * X), y)  # loads the compiled loops
    for scale in (0.05, 1):
        K, kernel = clocked(fidelity_kernel, circuit, scale * X)
        C, ours = clocked(search, K, y)
        folds = ShuffleSplit(5, test_size=0.2, random_state=42)
        grid = GridSearchCV(
            SVC(kernel="precomputed"), {"C": C_GRID}, cv=folds, refit=False, n_jobs=-1
        )
        peer = min(clocked(grid.fit, K, y)[1] for _ in range(2))
        print(
            f"  scale {scale}: kernel {kernel:.3f} s, C search {ours:.3f} s (C={C:g}); "
            f"GridSearchCV {peer:.2f} s (C={grid.best_params_['C']:g}), {peer / ours:.0f}x"
        )
