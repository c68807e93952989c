# @package _global_
# Learns fill values and categories from all rows. The leak is there only to reproduce the article.
protocol:
  _target_: qksweep.data.protocol.Protocol
  impute_on: all
  preparation: plain
  validation: holdout
  calls: own
model:
  weighting: none
