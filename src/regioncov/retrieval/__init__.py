"""Searching a collection of pictures by example."""
