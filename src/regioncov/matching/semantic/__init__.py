"""Finding an object from another side or under other light, by covariances of learnt features."""
