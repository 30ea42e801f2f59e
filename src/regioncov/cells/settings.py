"""The tuning constants of the first stage, which `find` and the tracker share.

No stored file depends on them. After changing one, refit the matcher's score.
"""

import numpy as np

# Sampling.
BLUR = 0.55  # Samples: the standard deviation of a sample's footprint, enough to stop aliasing.
FINEST_BLUR = 0.5  # Pixels: no sample can be sharper than a pixel.

# Whitening.
SAMPLE_PATCHES = 96  # Places whose cells stand for the whole image.
SAMPLE_SHAPE = (6, 5)  # Cells at each place.
MIN_DEVIATION = 0.1  # Added to each entry's deviation, so that a flat image's noise stays small.
RIDGE = 0.35  # Added to each eigenvalue, so that weak components are only partly equalised.
SPREAD_EMPHASIS = 1.7  # How much texture a cell has outlasts its direction.
CACHE_BYTES = 2**28  # Of cells that a shared scene keeps.

# Examples with a mask.
MASK_MARGIN = 0.1  # Of the side: room around the object for its outline.
MIN_SOLID_SHARE = 0.3  # Of the mask's area. With less, the mask is all outline.
MIN_INNER_CONTRAST = 0.04  # Of white. A plainer object is known by its outline alone.
MIN_EXACT_CONTRAST = 0.008  # Of white. A plainer object has exact copies in any flat area.
MIN_EXACT_SHARE = 0.6  # Of the mask's weight that must be opaque for an exact copy to mean much.
IMPULSE_SHARE = 0.015  # Of values that are lone extremes. With more, they are noise.

# Coarse templates.
COARSE_SIDE = 18  # Samples along the side of a square example.
COARSE_SHORTEST, COARSE_LONGEST = 7, 120  # Samples along the sides of a slender one.
MIN_SPACING = 0.8  # Pixels. A tiny window has no detail to repay enlarging the image further.
MIN_DETAILED_SCALE = 0.45  # Smaller windows are many, and only a close likeness counts there.
MIN_CELLS_TO_HALVE = 20  # Cells overlap, so with this many, every other one tells enough.
ANGLE_STEP = 2.4  # Samples that the far corner may lie from where the nearest angle puts it.
MAX_OVERHANG = 0.15  # Of the example's side, past the image's edge.
TEMPLATES_AT_ONCE = 8  # So that their maps of scores stay small.
TILE_SIDE = 240  # Cells. A tile and its templates stay in cache.
SCREENED_SHARE = 0.12  # Of a rotated template's blocks: the best, which are correlated in full.
SCREEN_TIE = 0.8  # So is any that reaches this fraction of the best, as in a crowd.
MIN_SCREENED_BLOCKS = 64  # With fewer, screening saves nothing.

# Scales, in quarter octaves.
USUAL_SCALES = 2 ** (np.arange(-4, 5) / 4)
FURTHER_SCALES = 2 ** (np.array([*range(-12, -4), *range(5, 9)]) / 4)
MIN_USUAL_SIDE, MIN_FURTHER_SIDE, MIN_GIVEN_SIDE = 7, 12, 2  # Pixels of the smallest window.

# Choosing proposals.
PEAKS_PER_TILE = 1000
OCTAVE_PENALTY = 0.05  # Off the correlation, for each octave from the example's own size.
UPRIGHT_PROPOSALS, ROTATED_PROPOSALS = 48, 24  # In a batch. Rotated peaks arise more by chance.
ROTATED_PROPOSALS_FOR_SEVERAL = 96  # Loose parts lie at any angle, and each has side peaks.
MIN_PROPOSALS = 8  # For one of many examples: enough to tell what is usual in the image.
TIE_SHARE, MIN_TIE = 0.88, 0.6  # Peaks above this fraction of the best, and this, may be its twins.
MAX_TIES = 400  # So a batch grows to take them all, up to this.
MAX_PROPOSALS = 10_000  # Of each kind, when several matches are wanted.
MAX_DEFICIT = 0.36  # Of correlation. A peak farther behind the best never wins.
SAME_PLACE = 0.2  # Of the example's sides. Nearer proposals reach the same peak later on.
SAME_OCTAVES, SAME_RADIANS = 0.3, 0.5  # The same for scale and rotation.
