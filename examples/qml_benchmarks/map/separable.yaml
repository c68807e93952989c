_target_: qml_circuits.separable
