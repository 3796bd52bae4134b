# yaml-language-server: $schema=som.schema.json
# 10,000 random colours, sorted from noise into a smooth sheet that wraps at its edges.
seed: 0
data:
  path: ../data/colors.csv
  scale: none               # red, green and blue are already in the same units
grid:
  rows: 40
  cols: 40
  topology: hexagonal
  toroidal: true            # opposite edges join
training:
  algorithm: online
  epochs: 100
  init: uniform             # noise, as figures/colors.png shows
  neighborhood: bubble
  learning_rate: {start: 0.05, end: 0.01, decay: linear}
  radius: {start: 16, end: 0.85, decay: exponential}
