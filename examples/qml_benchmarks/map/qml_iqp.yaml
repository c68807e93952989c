_target_: qml_circuits.iqp
