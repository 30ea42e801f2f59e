"""Following one object through the frames of a video."""
