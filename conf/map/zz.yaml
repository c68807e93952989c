_target_: qksweep.maps.circuits.zz
