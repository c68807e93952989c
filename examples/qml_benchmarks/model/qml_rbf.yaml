_target_: qml_rbf.rbf
gamma: 1.0
