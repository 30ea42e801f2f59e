"""Searching a collection of images by example."""
