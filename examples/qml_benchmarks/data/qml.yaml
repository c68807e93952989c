_target_: qml_sets.load
