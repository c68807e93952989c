_target_: qksweep.maps.circuits.custom
