_target_: qksweep.maps.circuits.pauli
