"""The cases, the recording and the regressions of `fit_tracker`."""
