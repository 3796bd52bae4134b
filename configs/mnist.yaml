# yaml-language-server: $schema=som.schema.json
# The task of mnist-classic.yaml, with settings chosen on validation rows and a refined
# classifier. Images: MNIST (LeCun, Cortes and Burges).
seed: 0
data:
  path: ../data/mnist5k.npz
  drop_labels: [1, 8]
  scale: none
  test: 0.2
grid:
  rows: 10
  cols: 10
training:
  algorithm: online
  epochs: 20
  metric: cosine            # the shape of a digit matters more than how thick the pen was
  neighborhood: gaussian
  learning_rate: {start: 0.4, end: 0.005, decay: linear}
  radius: {start: 3, end: 0.3, decay: exponential}
classify:
  labeling: majority        # each unit takes the label of most of its rows
  refine: true              # predict by models fitted to the labels, as is the default
