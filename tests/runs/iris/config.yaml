name: iris
seed: 0
data:
  path: ../../../data/iris.csv
  features: [Sepal.Length, Sepal.Width, Petal.Length, Petal.Width]
  where: {}
  categorical: []
  ordered: {}
  exclude: []
  id: null
  label: Species
  label_path: null
  drop_labels: []
  describe: []
  target: []
  group: null
  time: null
  weight: null
  day_first: null
  transform: none
  layers: {}
  scale: standard
  feature_weights: {}
  missing: null
  header: null
  separator: null
  decimal: null
  skip: null
  skip_footer: null
  totals: null
  flags: null
  encoding: null
  sheet: null
  key: null
  label_key: null
  samples: null
  variable: null
  area_weights: null
  compensate: null
  value_labels: null
  pixel_order: null
  image: null
  test: null
  validation: null
  split: auto
  split_seed: 0
grid:
  rows: 5
  cols: 5
  topology: rectangular
  toroidal: false
  distance: euclidean
training:
  algorithm: online
  epochs: 100
  steps: null
  init: normal
  metric: euclidean
  neighborhood: truncated_gaussian
  learning_rate:
    start: 0.5
    end: 0.02
    decay: exponential
  radius:
    start: 4.0
    end: 0.7
    decay: exponential
  sampling: shuffle
  tolerance: null
  restarts: 1
  precision: float32
  sample: null
superclass:
  method: auto
  k: 3
  distance: euclidean
  max_k: 50
classify:
  labeling: majority
  refine: true
outliers:
  share: 0.01
output:
  dir: outputs
  figures: false
  report: false
  rows: false
compute:
  memory: null
  scratch: null
  scheduler: null
