_target_: qksweep.data.openml.openml
