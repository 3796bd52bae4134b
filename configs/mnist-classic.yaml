# yaml-language-server: $schema=som.schema.json
# The handwritten digits experiment of Mareva Brixy (NUS course EE5904R), on 5,000 images from
# MNIST (LeCun, Cortes and Burges). The source gives no rate or radius: these are our assumption.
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
  radius: {start: 7.07, end: 1, decay: exponential}   # 1.77 to 0.25 makes far fewer errors
classify:
  labeling: nearest         # each unit takes the label of its nearest training image
  refine: false             # and a row that of its unit, as in the classic experiment
