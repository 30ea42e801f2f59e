"""Finding an example in pictures."""
