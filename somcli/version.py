"""The three version numbers that a run records."""

__version__ = "0.2.0"

# Raised when the layout of model.npz or the run folder changes; older ones must still open.
FORMAT_VERSION = 2

# Raised when the same config and data give other numbers than before.
ALGORITHM_VERSION = 2
