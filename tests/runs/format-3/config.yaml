name: pets
seed: 0
data:
  path: ../pets.csv
  features: [weight, age, coat]
  where: {}
  categorical: []
  ordered: {}
  exclude: []
  id: name
  label: kind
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
  scale: auto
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
  test: 0.2
  validation: null
  split: auto
  split_seed: 0
grid:
  rows: 3
  cols: 3
  topology: hexagonal
  toroidal: false
  distance: euclidean
training:
  algorithm: online
  epochs: 100
  steps: null
  init: pca
  metric: euclidean
  neighborhood: gaussian
  learning_rate:
    start: 0.4
    end: 0.005
    decay: linear
  radius:
    start: 0.88
    end: 0.35
    decay: exponential
  sampling: shuffle
  tolerance: null
  restarts: 16
  precision: float32
  sample: null
superclass:
  method: ward
  k: 3
  distance: euclidean
  max_k: 10
classify:
  labeling: majority
  refine: true
outliers:
  share: 0.01
output:
  dir: outputs
  figures: [training, umatrix]
  report: true
  rows: true
compute:
  memory: null
  scratch: null
  scheduler: null
