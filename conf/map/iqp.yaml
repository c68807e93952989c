_target_: qksweep.maps.circuits.iqp
