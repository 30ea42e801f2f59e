"""Finding an example in images."""
