_target_: qksweep.data.table.table
