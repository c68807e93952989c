"""scikit-learn classifiers and regressors."""

# Raised with the revision of any estimator here, since a user's model may be made of them.
REVISION = 2
