"""From samples to covariances. It knows nothing of images."""
