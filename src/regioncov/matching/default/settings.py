"""The tuning constants of the default matcher, after the first stage's in `cells/settings.py`.

They decide what is measured, and how. What the measurements mean is fitted, and is in
`weights.json`: after changing anything here, run `python -m scripts.fit_matcher`.
"""

import numpy as np

# Deciding.
THRESHOLD = 0.5  # The default least score: more likely the object than not.
SURE = 0.97  # A score that ends the search, since further work would hardly ever beat it.
SURE_SCREEN = 0.6  # With this chance of a screen, no rotated copy or changed view can be accepted.
MAX_INEXACT_SCORE = 0.999  # A score of 1 is kept for pixel-for-pixel copies.
LOOK_ALIKE_SHARE = 0.02  # About the most that is left of a score once a check has failed.
MAX_MATCHES = 10_000  # The stated limit.
FURTHER_EFFORT = 0.5  # The fraction of the usual proposals and finalists for the further scales.

# Clear copies.
MIN_CLEAR_PEAK = 0.6  # A lower correlation is seldom that of a sure copy.
FIRST_CLEAR_BATCH = 8  # With more ties than this, a single match is chosen by votes.
CLEAR_BATCH = 96  # Measured at once: enough to hide Python's own time.

# Voting.
FINE_SIDE = 42  # Samples along the side of a square example.
NEAR_MARGIN, WIDE_MARGIN = 4, 7  # Cells that a candidate may move. One more than a multiple of 3.
MIRROR_SHARE = 0.8  # What the mirror image counts for: things are often seen from the other side.
MIN_COMMONNESS = 0.02  # Bounds the weight of a vote for a cell that the image lacks.
COMMONNESS_PER_VOTE = 0.03  # Each vote for a cell makes that cell commoner.
VOTE_REACH = 7  # Cells over which a vote counts for neighbouring windows too.
PEAK_SHARE = 0.5  # A peak's place is the centroid of what is above this fraction of it.

# The shortlist. Its order is the log of correlation times votes, less these for an unlikely pose.
OCTAVE_PENALTY, ROTATION_PENALTY = 0.75, 0.57  # For each octave, and for a quarter turn.
SMALLNESS_PENALTY, FULL_DETAIL_SIDE = 0.29, 48  # For each e-fold under this many pixels.
SAME_OCTAVES, SAME_RADIANS = 0.4, 0.5  # Nearer candidates in one place align to the same pose.
FINALISTS, MAX_FINALISTS = 10, 96  # The least, and the most for a single match.
MIN_FINALISTS = 2  # The least for one of many examples.
TIE_MARGIN, GRAPHIC_TIE_MARGIN = 0.43, 1.86  # Closer to the best than this, cells cannot choose.
MIN_RANK_FOR_SEVERAL = -4.1  # With several matches wanted, all above this are finalists.
CLAIM_LEAD = 1.5  # In rank. On a screen, a name this far behind another in one place has lost it.
TINY_SIDE = 14  # Pixels. A smaller window agrees with noise too easily.
RIVALS = 7  # The next best places, which show what is usual in an image.

# Aligning.
PIXEL_BLUR = 0.65  # Samples. With less, a shift by half a pixel would be a difference.
COARSE_GRID, COARSE_STEPS = 28, 12  # Samples along the side, and the most Gauss-Newton steps.
FINE_GRID, FINE_STEPS = 64, 10  # Fine enough for a twentieth of a pixel.
CORNER_TAPER, CORNER_WEIGHT = 2.0, 0.03  # How steeply weights fall towards a corner, and how far.
CHANGED_GROUND = 1.0  # Of the example's contrast: a change in its corners that makes them fall so.
MAX_STEP, SETTLED_STEP = 2.5, 0.02  # Samples that the far corner moves.
MAX_LOG_RESIZE = 0.4  # A candidate that changes size by more has gone astray.
OUTLIER_VARIANCE = 2.0  # A residual of this many times the usual variance has half the weight.
EDGE_SLACK = 1.5  # Samples. So has one that moving an edge by this much would explain.
LOST_EDGE = 0.2  # Gradients that differ by this fraction of their energy have half the weight.
LOST_SCREEN_EDGE = 1.0  # The same on a screen, where a thin border is often a pixel out.
EDGE_LEVELLING = 0.6  # On a screen, an edge of half the mean energy has half the weight.
MIN_DEFOCUS, MAX_DEFOCUS = 0.1, 6.0  # Samples squared: the error of the estimate, and its range.
DEFOCUS_ALLOWANCE = 2.0  # Times what the widths of the edges suggest, which noise understates.
MIN_EDGES = 0.4  # With less of its edges found, a candidate is no copy.
RIGID_EDGES = 0.78  # With more, its aligned pose is better than that of its cells.
TWIN_EDGES = 0.85  # With more, it is a copy or a twin, and the next batch may hold others.
GROUND_CONTRAST = 0.6  # Past this fraction of the way to the ground's colour, a sample is ground.
COLOUR_SHARE = 0.4  # What colour counts for beside lightness, since JPEG smears it.

# Perspective.
MIN_SLANTED_SIDE = 32  # Pixels. A smaller window would fit too many things, given a homography.
SLANT_TRIES = 4  # The best candidates that are tried at a slant when one match is wanted.
SLANT_DIRECTIONS, START_STRETCH = 6, 0.25  # The starts: the stretch of a slant of about 52 degrees.
ROUGH_GRID, ROUGH_STEPS = 12, 8  # As for the coarse grid.
PERFECT_EDGES = 0.99  # With more, a similarity leaves nothing to explain.
MIN_SLANTED_EDGES = 0.65  # With less, the slant is only bent to fit.
SLANT_GAIN = 0.3  # In closeness: a slant must explain a quarter of what the similarity leaves.
MIN_SLANT, MAX_SLANT = 0.01, 0.6  # Fractions of the radius by which it moves a corner.

# Differences.
DETAIL_GRID = 150  # Samples along the side, unless the example has fewer pixels.
SAME_POSE_PIXELS = 0.25  # Candidates whose corners are nearer differ in the same way.
DETAIL_BLUR = 0.52  # Samples: less than for aligning, so that the gap in a small 6 stays open.
MAX_WARP = 3  # Samples that a row or a column of redrawn text may move.
WARP_PENALTY = 8.0  # Squared contrasts, for each sample by which a gap widens or narrows.
WARP_OUTLIER = 4.0  # Squared contrasts. A larger difference, such as a pointer's, pulls no harder.
CONTRAST_FLOOR = 0.5  # Of the example's contrast. Fainter detail counts less.
GAIN_RIDGE, SHIFT_RIDGE, BLUR_RIDGE = 4.0, 0.01, 0.2  # Hold a tile's gain, place and blur.
DEFOCUS_MARGIN = 1.3  # The defocus stands only if it cuts the usual difference by this factor.
MIN_DIFFERENCE, USUAL_DIFFERENCES = 0.2, 3.2  # A region differs by this, and this many usual ones.
FAINT_PEAK_SHARE = 0.7  # Or else by this fraction of the largest difference.
RIM = 2  # Samples from the example's border.
LOST_DIFFERENCE = 0.25  # An edge that differs by more is not there.
REDRAWN_STROKE = 0.35  # How unmatched a stroke is when it is only drawn twice as heavy.
MAX_REGIONS = 6  # Enough for four corners, a badge and the detail that matters.
PALETTE_SIZE = 16  # Colours that stand for all of the example's.

# Changed views.
VIEWS = 10  # The finalists that are looked at again.
WINDOW_SIDE = 36  # Samples along the side, for the whole window's covariance and colours.
WINDOW_NOISE = 1e-4  # Added to its variances.
SURROUND = 1.6  # Times the window: the ring whose colours should be other than the example's.
DISTANCE_PENALTY = 0.25  # Off a view's rank, for each unit of `riemann` distance.
RESIZED_VIEWS, RESIZE_MARGIN = 3, 0.7  # The best few, if within this of the best, try other sizes.
SIZE_STEPS = 2 ** (np.array([-2, -1, 1, 2]) / 6)  # Proposals are a quarter octave apart.
SIZE_TEMPERATURE = 0.14  # The sizes are averaged with weights of exp(rank / this).

# The example's own frame, when it is given by a box.
CONTENDERS = 4  # The views that are checked against the frame.
CONTENDER_SPACING = 1.5  # Times the usual distance at which two views are in different places.
MAX_REVERSE_LEAD = 1.15  # In ranks. A larger lead tells nothing more.
OUTLINE_MARGIN = 0.25  # Of the box's sides: what helps to place the best view.

# Telling a screenshot.
BLOCK = 12  # Pixels along the side of the blocks that are looked at.
MAX_BLOCKS, MAX_EDGE_BLOCKS = 1500, 250  # Spread over the image; and of those, with an edge.
MIN_BLOCK_RANGE = 0.08  # Of white, for a block to have an edge in it.
CALM_STEP, STRONG_STEP = 0.03, 0.25  # Between neighbouring pixels, as shares of the block's range.
CALM_SHARE = 0.3  # Of a block's pixels. With more calm ones, it was drawn and not photographed.

# Choosing matches.
MAX_OVERLAP = 0.3  # Of the smaller box. With more, two matches are one object.
MAX_CROSSING = 0.55  # Of the object itself: how far two rigid copies may lie across each other.
FOOTPRINT_SIDE = 40  # Samples along the side of the map of the object.
FOOTPRINT_LEVEL = 0.15  # Of its largest difference from the background: the least that is object.
SNAP_PIXELS = 0.3  # A pose this near a round one is taken for it: the alignment's own error.
SNAP_SHARE = 1 / 1500  # The same as a fraction of a large example's side.
