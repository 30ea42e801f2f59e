"""The default matcher. Start at `pipeline.py`, which puts its stages in order."""
