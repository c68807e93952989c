_target_: qksweep.models.column.Column
