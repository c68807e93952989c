_target_: qksweep.models.network.mlp
