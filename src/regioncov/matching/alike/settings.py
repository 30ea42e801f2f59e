"""The tuning constants of `alike=True`. After changing one, run `python -m scripts.fit_matcher`."""

THRESHOLD = 0.5  # The default least score: more likely one of the kind than not.

# Candidates.
PROPOSALS_PER_ROOM = 4  # Upright ones, and as many rotated, for each window that the image holds.
MIN_PROPOSALS, MAX_PROPOSALS = 40, 30_000  # The second gives the stated limit of 5,000 things.
LEADERS, MIN_PEAK_SHARE = 6, 0.35  # A peak under this much of the sixth best place is nothing.
SAME_OCTAVES, SAME_RADIANS = 0.2, 0.3  # So that neighbouring sizes and angles are all measured.
ROTATED_PEAK_GAIN = 1.05  # Over the upright peak in its place. With less, it is not measured.
CELL_SIDE = 30  # Samples along the side: things of a kind differ in anything finer.
PIXEL_SIDE = 14  # The same for comparing pixels.
MAX_DEFICIT = 3.0  # In ranks, the log of correlation times votes. Farther behind the seeds is lost.
ROTATION_GAIN = 0.7  # In ranks. A rotated pose that gains less on an upright one is only chance.

# The seeds: the likeliest places, which show how things of the kind look in this image.
SEEDS = 12
SEED_SOFTNESS = 0.8  # In ranks. A place this far behind the second best counts for 1 / e.
OCTAVE_PENALTY = 1.0  # Off a seed's rank, for each octave from the example's size.

# Places.
MAX_OVERLAP = 0.45  # Of the smaller box. Things of a kind often touch, or hide part of each other.
SAME_PLACE = 0.3  # Of the side. Nearer candidates are the same object.
MIN_LOG_ODDS = -6.0  # A candidate with less is not worth ranking.
