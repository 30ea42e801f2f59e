"""What defines a cell. Stored detectors depend on these, so they are constants of the format."""

CELL, STRIDE = 6, 2  # Samples along a cell's side, and between neighbouring cells.
FEATURES = 6  # After x and y.
SIZE = 3 + (FEATURES + 2) * (FEATURES + 3) // 2 - 3  # Entries of a cell's vector.

DARKEST = 0.08  # Added before the logarithm, so that noise in shadows does not swell.
CONTRAST, CHROMA, PLACE = 0.4, 2.0, 0.06  # The gains of log light, of its colours, and of x and y.
NOISE = 2e-4  # Added to every variance: differences below its root do not count.
SHRINK = 5  # A whitened cell is divided by this root of its squared length.
