_target_: qksweep.maps.trainable.reuploading
