_target_: qksweep.maps.file.from_file
