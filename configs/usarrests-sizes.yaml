# yaml-language-server: $schema=som.schema.json
# How large a map do 50 states need? Data: McNeil 1977.
# Run it with: som sweep configs/usarrests-sizes.yaml
data:
  path: ../data/usarrests.csv
  id: State
training:
  algorithm: online         # naming it trains one map per run, with no restarts
output: {figures: false, report: false}
sweep:
  grid.rows: [2, 3, 5]
  grid.cols: [3, 5, 7]
  data.split_seed: [0, 1, 2, 3, 4]   # few rows, so each size is judged on five validation sets
