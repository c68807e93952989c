# Outer cross-validation, or the official test split. Settings are chosen on inner folds.
_target_: qksweep.data.protocol.Protocol
split: nested
