"""From images to features, and from features to region covariances."""
