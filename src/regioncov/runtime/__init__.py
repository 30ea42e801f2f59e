"""How the work runs: compiled kernels, vector lanes and threads."""
