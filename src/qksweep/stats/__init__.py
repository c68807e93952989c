"""Metrics, intervals, tests and kernel diagnostics."""

CLASS_METRICS = ("roc_auc", "pr_auc", "accuracy", "balanced_accuracy", "f1")
