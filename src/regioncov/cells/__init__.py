"""The cell engine, on which finding, tracking and detecting stand."""
