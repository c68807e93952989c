_target_: qksweep.maps.trainable.covariant
