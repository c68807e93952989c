"""Diagnostics of a training kernel."""

import numpy as np
from scipy.special import entr

from qksweep.findings import Findings

RIDGE = 0.01  # λ in the model complexity and the geometric difference


def off_diagonal(K: np.ndarray) -> np.ndarray:
    return K[~np.tri(len(K), dtype=bool)]


def diagnose(K: np.ndarray, T: np.ndarray, qubits: int | None) -> Findings:
    """`T` is the task's `targets`. `qubits` is given for fidelity kernels, which have a
    random-state level of 2⁻ⁿ."""
    entries = off_diagonal(K)
    peak = np.abs(entries).max() or 1.0  # the squares of tiny overlaps would underflow
    mean, spread = float(entries.mean()), float(peak * (entries / peak).std())
    off_diagonal_norm = peak * np.linalg.norm(entries / peak) * 2**0.5
    metrics = {
        "offdiag_std": spread,
        "offdiag_median": float(np.median(entries)),
        "identity_distance": float(np.hypot(off_diagonal_norm, np.linalg.norm(K.diagonal() - 1))),
        "alignment": centred_alignment(K, T),
        "model_complexity": model_complexity(K, T),
    }
    found = _judged(mean, spread, len(K), qubits)
    found.metrics = metrics | found.metrics
    # On a few qubits, a kernel can have the mean of random states and yet know the labels well.
    knows_labels = metrics["alignment"] > 3 * np.sqrt(T.shape[1] / len(K))
    if knows_labels and found.warnings.get("kernel", "").startswith("concentrated"):
        del found.warnings["kernel"]
    return found


def summarise(K: np.ndarray, qubits: int | None) -> Findings:
    """Only the off-diagonal mean and the warning of `diagnose`, in two passes over `K`."""
    pairs, diagonal = len(K) * (len(K) - 1), K.diagonal()
    mean = float(K.sum() - diagonal.sum()) / pairs
    square = float(np.vdot(K, K) - diagonal @ diagonal) / pairs
    return _judged(mean, max(square - mean**2, 0) ** 0.5, len(K), qubits)


def _judged(mean: float, spread: float, rows: int, qubits: int | None) -> Findings:
    metrics = {"offdiag_mean": mean}
    level = 0.0
    if qubits:
        level = 0.5**qubits
        metrics["offdiag_random"] = level
    warnings = {}
    if abs(mean - level) < level / 2:
        warnings["kernel"] = (
            "concentrated: the kernel rates rows about as similar as random states (off-diagonal "
            "mean near 2^-n), so its score says little about the map. Try a smaller scale."
        )
    elif abs(mean) * rows < 0.1:
        warnings["kernel"] = (
            "concentrated: the kernel is nearly the identity matrix, so it can only memorise the "
            "training rows. Try a smaller scale."
        )
    elif spread < 0.01 * mean:
        warnings["kernel"] = (
            "constant: the kernel rates all rows almost alike (spread under 1% of the mean). "
            "Try a larger scale, or C=cv_auc, which can make up for it."
        )
    return Findings(metrics, warnings=warnings)


def centred_alignment(K: np.ndarray, T: np.ndarray) -> float:
    """<HKH, HLH> / (‖HKH‖ ‖HLH‖) with L = T Tᵀ, in Frobenius norms."""
    centred = _centred(K)
    T = (T - T.mean(axis=0)).reshape(len(K), -1)
    size = np.linalg.norm(centred) * np.linalg.norm(T.T @ T)
    return float(np.vdot(T, centred @ T) / size) if size else 0.0


def model_complexity(K: np.ndarray, T: np.ndarray) -> float:
    """tᵀ(K + λI)⁻¹ K (K + λI)⁻¹ t for K scaled to trace N, as a mean over the columns t of T."""
    shifted = _trace_n(K)
    shifted[np.diag_indices(len(K))] += RIDGE
    dual = np.linalg.solve(shifted, T)
    return float(np.vdot(dual, T - RIDGE * dual) / T.shape[1])


def inverse_root(classical: np.ndarray, ridge: float = RIDGE) -> np.ndarray:
    """A classical kernel's half of the geometric difference."""
    values, vectors = np.linalg.eigh(_trace_n(classical))
    root: np.ndarray = vectors * (np.sqrt(values.clip(0)) / (values.clip(0) + ridge))
    return root


def geometric_differences(inverse_roots: list[np.ndarray], quantum: np.ndarray) -> list[float]:
    """g = √‖√K_Q √K_C (K_C + λI)⁻² √K_C √K_Q‖ in the spectral norm (Huang et al. 2021), for the
    `inverse_root` of each classical kernel K_C.

    Far below √N, the classical kernel can learn whatever the quantum one can.
    """
    scaled = _trace_n(quantum)
    return [max(np.linalg.eigvalsh(R.T @ scaled @ R)[-1], 0) ** 0.5 for R in inverse_roots]


def spectrum(K: np.ndarray) -> np.ndarray:
    """The eigenvalues of the centred kernel, largest first, as shares of their sum.

    Centring removes the constant part, which an SVM ignores and which would dwarf the rest.
    """
    values = np.linalg.eigvalsh(_centred(K))[::-1].clip(0)
    shares: np.ndarray = values / (values.sum() or 1)
    return shares


def effective_rank(shares: np.ndarray) -> float:
    """exp of the spectrum's entropy: n for n equal eigenvalues (Roy and Vetterli 2007)."""
    return float(np.exp(entr(shares).sum()))


def shots_to_resolve(variance_of_one_shot: float, spread: float) -> float:
    """The shots at which an estimate's error is half of the `spread` among the true values."""
    return 4 * variance_of_one_shot / max(spread**2, 1e-300)


def correlation(A: np.ndarray, B: np.ndarray) -> float:
    """Pearson correlation of the off-diagonal entries; NaN if either is constant."""
    a, b = off_diagonal(A), off_diagonal(B)
    if not (np.ptp(a) and np.ptp(b)):
        return float("nan")
    return float(np.corrcoef(a / np.ptp(a), b / np.ptp(b))[0, 1])


def nearest_psd(K: np.ndarray) -> np.ndarray:
    """The closest positive semi-definite matrix in the Frobenius norm."""
    values, vectors = np.linalg.eigh(K)
    root = vectors * np.sqrt(values.clip(0))
    repaired: np.ndarray = root @ root.T
    return (repaired + repaired.T) / 2


def _centred(K: np.ndarray) -> np.ndarray:
    centred: np.ndarray = K - K.mean(axis=0)
    centred -= centred.mean(axis=1, keepdims=True)
    return centred


def _trace_n(K: np.ndarray) -> np.ndarray:
    scaled: np.ndarray = K * (len(K) / K.trace())
    return scaled
