# Trains R's kohonen, and prints its version and seconds.
# Arguments: those of run_peer.py, then TOPOLOGY TOROIDAL.
library(kohonen)

args <- commandArgs(trailingOnly = TRUE)
numbers <- as.numeric(args[5:10])
side <- numbers[1]

read_npy <- function(path) {
  input <- file(path, "rb")
  on.exit(close(input))
  readBin(input, "raw", 8)
  readBin(input, "raw", readBin(input, "integer", size = 2))
  readBin(input, "numeric", file.size(path) / 4, size = 4)
}
start <- matrix(read_npy(args[3]), nrow = side^2, byrow = TRUE)
rows <- matrix(read_npy(args[2]), ncol = ncol(start), byrow = TRUE)
grid <- somgrid(side, side, args[12], "bubble", toroidal = as.logical(args[13]))

set.seed(as.integer(args[11]))
# keep.data would add a pass that maps every row.
seconds <- system.time(
  map <- som(rows, grid = grid, rlen = numbers[2], radius = numbers[3:4], alpha = numbers[5:6],
             init = start, keep.data = FALSE)
)[["elapsed"]]
writeBin(as.vector(t(map$codes[[1]])), args[4], size = 4)
cat(format(packageVersion("kohonen")), seconds, "\n")
