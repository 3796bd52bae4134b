# yaml-language-server: $schema=som.schema.json
# A map of normal cases only, on which the others stand out. 30 measurements of the cell nuclei
# in 569 breast biopsies (Wolberg, Street and Mangasarian).
data:
  path: ../data/wdbc.csv
  label: diagnosis
  drop_labels: [malignant]  # train on the benign rows
outliers: {share: 0.05}     # of new benign rows, one in twenty may be flagged
