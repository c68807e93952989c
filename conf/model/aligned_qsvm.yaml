# @package _global_
defaults:
  - override /map: reuploading

model:
  _target_: qksweep.models.aligned.AlignedQuantumSVC
