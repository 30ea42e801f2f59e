"""The experiments of the two papers, on your own images, and their reports."""
