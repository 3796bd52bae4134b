# yaml-language-server: $schema=som.schema.json
# Arrests per 100,000 residents in the 50 US states in 1973 (McNeil 1977), trained with the
# settings that R's aweSOM and kohonen packages use.
seed: 0
data:
  path: ../data/usarrests.csv
  id: State                 # row names
  scale: standard
grid:
  rows: 5
  cols: 7
  topology: hexagonal
training:
  algorithm: online
  epochs: 100
  sampling: replace         # rows are drawn with replacement
  init: pca_sample          # the rows nearest to a grid on the two principal components
  neighborhood: bubble
  learning_rate: {start: 0.05, end: 0.01, decay: linear}
  radius: {start: 2.65, end: -2.65, decay: linear}   # under 1, only the winner moves
superclass: {method: complete, k: 2}
output:
  figures: [training, umatrix, hits, circular, mapping, superclasses]
