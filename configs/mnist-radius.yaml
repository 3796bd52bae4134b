# yaml-language-server: $schema=som.schema.json
# How the width of the neighborhood changes the errors of mnist-classic.yaml.
# Run it with: som sweep configs/mnist-radius.yaml
seed: 0
data:
  path: ../data/mnist5k.npz # a stack of pictures and their labels
  drop_labels: [1, 8]
  scale: none
  test: 0.2                 # held out, the same share of each digit
grid:
  rows: 10
  cols: 10
  topology: rectangular
training:
  algorithm: online
  steps: 10000
  sampling: replace
  init: uniform
  neighborhood: gaussian
  learning_rate: {start: 0.1, end: 0.037, decay: exponential}
classify:
  labeling: nearest         # each unit takes the label of its nearest training image
superclass: false
output: {figures: false, report: false}
sweep:
  training.radius:          # the classic width, then a half, a quarter and an eighth of it
    - {start: 7.07, end: 1, decay: exponential}
    - {start: 3.54, end: 0.5, decay: exponential}
    - {start: 1.77, end: 0.25, decay: exponential}
    - {start: 0.88, end: 0.125, decay: exponential}
  seed: [0, 1, 2]
