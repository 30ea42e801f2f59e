"""From pictures to features, and from features to region covariances."""
