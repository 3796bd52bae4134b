# The config behind each format-N folder. That of a released format is never trained again.
data:
  path: pets.csv
  id: name
  features: [weight, age, coat]
  label: kind
  test: 0.2
grid: {rows: 3, cols: 3}
superclass: {method: ward, k: 3}
classify: {refine: true}
output: {figures: [training, umatrix], rows: true}
