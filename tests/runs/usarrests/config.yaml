name: usarrests
seed: 0
data:
  path: ../../../data/usarrests.csv
  features: [Murder, Assault, UrbanPop, Rape]
  where: {}
  categorical: []
  ordered: {}
  exclude: []
  id: State
  label: null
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
  cols: 7
  topology: hexagonal
  toroidal: false
  distance: euclidean
training:
  algorithm: online
  epochs: 100
  steps: null
  init: pca_sample
  metric: euclidean
  neighborhood: bubble
  learning_rate:
    start: 0.05
    end: 0.01
    decay: linear
  radius:
    start: 2.65
    end: -2.65
    decay: linear
  sampling: replace
  tolerance: null
  restarts: 1
  precision: float32
  sample: null
superclass:
  method: complete
  k: 2
  distance: euclidean
  max_k: 10
classify:
  labeling: majority
  refine: false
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
