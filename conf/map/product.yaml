_target_: qksweep.maps.circuits.product
