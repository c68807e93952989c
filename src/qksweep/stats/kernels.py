"""Diagnostics of a training kernel."""

import numpy as np

from qksweep.findings import Findings

RIDGE = 0.01  # λ in the model complexity and the geometric difference


def off_diagonal(K: np.ndarray) -> np.ndarray:
    return K[~np.tri(len(K), dtype=bool)]


def diagnose(K: np.ndarray, y: np.ndarray, qubits: int | None) -> Findings:
    """`qubits` is given for fidelity kernels, which have a random-state level of 2⁻ⁿ."""
    entries = off_diagonal(K)
    peak = np.abs(entries).max() or 1.0  # the squares of tiny overlaps would underflow
    mean, spread = float(entries.mean()), float(peak * (entries / peak).std())
    metrics = {
        "offdiag_std": spread,
        "offdiag_median": float(np.median(entries)),
        "identity_distance": float(
            np.hypot(
                peak * np.linalg.norm(entries / peak) * 2**0.5, np.linalg.norm(K.diagonal() - 1)
            )
        ),
        "alignment": centred_alignment(K, y),
        "model_complexity": model_complexity(K, y),
    }
    found = _judged(mean, spread, len(K), qubits)
    found.metrics = metrics | found.metrics
    return found


def summarise(K: np.ndarray, qubits: int | None) -> Findings:
    """Only the off-diagonal mean and the warning of `diagnose`, in two passes over `K`."""
    pairs, diagonal = len(K) * (len(K) - 1), K.diagonal()
    mean = float(K.sum() - diagonal.sum()) / pairs
    square = float(np.vdot(K, K) - diagonal @ diagonal) / pairs
    return _judged(mean, max(square - mean**2, 0) ** 0.5, len(K), qubits)


def _judged(mean: float, spread: float, rows: int, qubits: int | None) -> Findings:
    metrics, level = {"offdiag_mean": mean}, 0.5**qubits if qubits else 0.0
    if qubits:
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


def centred_alignment(K: np.ndarray, y: np.ndarray) -> float:
    """<HKH, HLH> / (‖HKH‖ ‖HLH‖) with L = yyᵀ, in Frobenius norms."""
    centred = K - K.mean(axis=0)
    centred -= centred.mean(axis=1, keepdims=True)
    y = y - y.mean()
    size = np.linalg.norm(centred) * (y @ y)
    return float(y @ centred @ y / size) if size else 0.0


def model_complexity(K: np.ndarray, y: np.ndarray, ridge: float = RIDGE) -> float:
    """yᵀ(K + λI)⁻¹ K (K + λI)⁻¹ y, for labels ±1 and K scaled to trace N."""
    shifted = _trace_n(K)
    shifted[np.diag_indices(len(K))] += ridge
    signs = np.where(y > 0, 1.0, -1.0)
    dual = np.linalg.solve(shifted, signs)
    return float(dual @ signs - ridge * dual @ dual)


def geometric_difference(classical: np.ndarray, quantum: np.ndarray, ridge: float = RIDGE) -> float:
    """g = √‖√K_Q √K_C (K_C + λI)⁻² √K_C √K_Q‖ in the spectral norm (Huang et al. 2021).

    Far below √N, the classical kernel can learn whatever the quantum one can.
    """
    c_values, c_vectors = np.linalg.eigh(_trace_n(classical))
    q_values, q_vectors = np.linalg.eigh(_trace_n(quantum))
    c_values, q_values = c_values.clip(0), q_values.clip(0)
    inverse_root = c_vectors * (np.sqrt(c_values) / (c_values + ridge))
    return float(np.linalg.norm(inverse_root.T @ (q_vectors * np.sqrt(q_values)), 2))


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


def _trace_n(K: np.ndarray) -> np.ndarray:
    scaled: np.ndarray = K * (len(K) / K.trace())
    return scaled
