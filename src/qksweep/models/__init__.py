"""scikit-learn classifiers.

A run reads these optional members, besides `fit` and `decision_function` or `predict_proba`:
`uses_seed(settings)`, `check(train, unseen)` (refuse before any work), `training_scores()` and
`findings()`.
"""
