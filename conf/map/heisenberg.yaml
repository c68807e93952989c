_target_: qksweep.maps.circuits.heisenberg
