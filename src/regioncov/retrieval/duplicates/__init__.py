"""Duplicates: propose pairs from sketches, verify them on the files, and group them."""
