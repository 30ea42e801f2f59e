"""The tuning constants of the semantic matcher.

They decide what is measured. What the measurements mean is fitted, and is in `weights.json`: after
changing anything here, run `python -m scripts.fit_semantic`.
"""

# Deciding.
THRESHOLD = 0.5  # The default least score: more likely the object than not.
SURE = 0.85  # A score that ends the search, since each further look costs a pass of the network.
SURE_COPY = 0.75  # The default matcher's score from which its match stands, with its pose.
SAME_BOX = 0.5  # The IoU from which boxes are averaged, as guesses at one object.
MATCH_OVERLAP = 0.45  # The fraction of the smaller box that two objects may have in common.
MAX_SCORE = 0.999  # A score of 1 is kept for pixel-for-pixel copies.
COPY_MARGIN = 1.0  # Of a sure match's length: how far around it a rigid copy is looked for.

# Tokens. The network's time is about proportional to their number.
OVERVIEW_TOKENS = 768
EXAMPLE_TOKENS = LOOK_TOKENS = 144  # Equal, so that a look shows the object much as the example.
COARSE_TOKENS, COARSE_SIDE = 49, 24  # The example again, at this many pixels, as if far away.
MARGIN = 0.2  # Of the object's side: what is shown around a cut-out or a `box`.
LOOK_MARGIN = 0.3  # The same around a place, whose box may be too small.

# Tiles, for when the overview is too coarse. The pitch is the pixels from one token to the next.
TOKENS_PER_SIDE = 3  # The wanted pitch puts this many across the example at its own size,
FINEST_PITCH, COARSEST_PITCH = 16, 32  # within these bounds.
MIN_ZOOM, MAX_ZOOM = 1.6, 4  # Below, a look does as well. The time grows with the square.
TILE_SIDE, TILE_OVERLAP = 26, 2  # The most tokens that a tile gives, and those only for context.

# Proposing.
SHRINKAGE = 12 / 384  # Added to a covariance's diagonal. Unit tokens have 1/384 there at most.
UPSAMPLING = 4  # Outlines are drawn on a map this much finer than the tokens.
OUTLINE_LEVEL = 0.45  # An object is the connected area above this fraction of its peak.
LOOKS = 4  # So many fruitless looks in a row end the search of a level.
TIE_SHARE = 0.85  # Of the best place's peak. Such a rival gets a look even after a sure match.
LOOK_OUTLINE_LEVEL = 0.65  # In a look, where the object is a plateau at 1 and no longer a peak.
SAME_PROPOSAL = 0.4  # The IoU from which one look serves two proposals.
MIN_PEAK_SHARE = 0.5  # Of the best place's peak. Weaker places are hardly ever the object.
MAX_PLACES = 200  # The stated limit of places that are looked at for one name at one level.

# Windows, which part objects that touch, and cut a part out of a larger thing.
PARTS = 4  # The example's layout is a grid of this many parts each way.
MIN_WINDOW, WINDOW_STEP = 2.0, 2 ** (1 / 4)  # The least side in tokens, and the next side's ratio.
MIN_LOOK_WINDOW = 3.0  # The least side in a look, whose tokens are finer.
WINDOW_ASPECTS = (0.75, 1, 1 / 0.75)  # Relative to the example's.
ALIKE_RATIO, OTHER_SIZE_SHARE = 1.3, 0.4  # With `alike`, windows of a further size count for less.
CHANCE_TOKENS = 8  # In a window of this many tokens, half the correlation's variance is chance.
WITHIN = 0.6  # The fraction of a window that a box must cover to hold it.
WINDOW_OVERLAP = 0.3  # Of the smaller one: what two objects' windows may have in common.

# Measuring.
GROUND_SHARE = 0.4  # Of a box's tokens, those least like the object are taken for its background.
SPILL_TOKENS, MAX_SPILL = 8, 1.5  # The likest tokens outside a box, and a cap on their ratio.
FAINT_HEAT = 0.05  # A likeness or correlation that chance gives. Nothing smaller divides.
FULL_DETAIL_SIDE = 48  # Pixels. A smaller example is blurred, and so resembles more things.
CAST_SHARE = 0.5  # Of an image's median colour, this much is put down to its light.
CLASH = 0.5  # A colour difference that light does not explain. Unrelated colours give 1.
DARK = 0.08  # Added to a lightness that divides, so that noise in the dark is not colour.
FAINT_CHROMA = 0.12  # About what a tinted light gives to something grey.
