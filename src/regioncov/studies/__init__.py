"""The experiments of the two papers, on your own pictures, and their reports."""
