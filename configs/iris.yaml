# yaml-language-server: $schema=som.schema.json
# Four measurements of 150 irises (Anderson 1935, Fisher 1936) on a small square map.
# Paths are relative to this file. Only data.path is required.
seed: 0
data:
  path: ../data/iris.csv
  label: Species            # known classes: they name the units but never move them
  scale: standard           # each column to mean 0 and deviation 1
grid:
  rows: 5
  cols: 5
  topology: rectangular
training:
  algorithm: online         # one row at a time
  epochs: 100
  init: normal              # random weights, with each column's own mean and deviation
  neighborhood: truncated_gaussian
  learning_rate: {start: 0.5, end: 0.02, decay: exponential}
  radius: {start: 4, end: 0.7, decay: exponential}   # under 1, only the winner moves
superclass: {k: 3}          # left to choose, it finds two: setosa and the rest
output:
  figures: [training, umatrix, labels, norm, superclasses]   # `som plot --list` names the rest
