# Rscript kohonen_defaults.R ROWS.bin N_FEATURES GRID_ROWS GRID_COLS N_SEEDS WEIGHTS.bin
# Trains with kohonen's defaults once for each seed. The files hold float64, row by row.
suppressMessages(library(kohonen))
arguments <- commandArgs(trailingOnly = TRUE)
sizes <- as.integer(arguments[2:5])
cells <- readBin(arguments[1], "double", file.size(arguments[1]) / 8)
rows <- matrix(cells, ncol = sizes[1], byrow = TRUE)
weights <- sapply(seq_len(sizes[4]), function(seed) {
  set.seed(seed)
  t(getCodes(som(rows, somgrid(sizes[3], sizes[2], "hexagonal"), keep.data = FALSE)))
})
writeBin(as.vector(weights), arguments[6])
