"""Geometry of symmetric positive semi-definite matrices. It knows nothing of images."""
