"""A run records these three version numbers."""

__version__ = "0.3.5"

# Raised when the layout of model.npz or the run folder changes; older ones must still open.
FORMAT_VERSION = 3

# Raised when the same config and data give other numbers than before.
ALGORITHM_VERSION = 4
