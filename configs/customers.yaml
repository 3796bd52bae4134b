# yaml-language-server: $schema=som.schema.json
# Segments of 4,454 applicants for a loan, and how often the loans of each went bad.
data:
  path: ../data/credit.csv
  features: [Seniority, Time, Age, Expenses, Income, Assets, Debt, Amount, Price]
  describe: [Status, Records, Home, Job, Marital]   # shown for each segment, but never trained on
superclass: {k: 5}          # as many segments as a team can act on
