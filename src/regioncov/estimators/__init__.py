"""From samples to covariances. It knows nothing of pictures."""
