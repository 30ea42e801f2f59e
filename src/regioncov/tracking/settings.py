"""The tuning constants of the default tracker. After changing one, refit its weights.

A "side" is the root of the target's area.
"""

import math

# The window.
SIDE = 13  # Cells along the side of a square target.
SHORTEST = 3.0  # Cells across the thinnest target.
ROOM = 2.7  # Sides by which the window is larger than the target.
CHANNELS = 16  # The strongest entries of a whitened cell; the rest add little but time.
EVENING = 0.2  # The power that pulls cells' lengths together, so that no one cell rules.

# Learning.
FILTER_RATE, FOREGROUND_RATE = 0.025, 0.04  # Fractions of the memory that a frame takes.
FIRST_STEPS, STEPS = 30, 2  # Of conjugate gradients, in the first lesson and in each later one.
EARLY_FRAMES = 4  # Each of these is learnt, since the first frame alone says little.
LEARN_EVERY, RAREST_LESSONS = 2, 8  # Frames. Many targets take turns, down to the second.
MOST_REFINED, RAREST_REFINING = 4, 3  # Targets whose size a frame measures; frames at most between.
USUAL_RATE = 0.1  # How fast the usual strength of each cue follows.
NUDGE = 0.25  # Of the way from the filter's box to the masks', at most, at which it learns.

# Following.
GROUND_FRAMES, STILL_WEIGHT = 10, 0.2  # For so long, what has not changed counts so little.
CUE_WEIGHTS = (1.0, 0.3, 0.4)  # Of the filter, the texture and the colours, in choosing a place.
INERTIA = 0.3  # What a place far from the predicted one loses.
SCALE_STEP, SCALE_GAIN = 1.08, 0.7  # The sizes tried, and the fraction of the step that is taken.
GOOD_FIT = 0.6  # The filter's response under which that fraction shrinks in proportion.
STRETCH_STEP, STRETCH_GAIN = 1.08, 0.35
TURN_STEP, TURN_GAIN = math.radians(12), 1.0
SPIN_GAIN, SPIN_DRAG = 0.4, 0.9  # Of a turn that goes on in the next frame, and then in each.
ANCHOR = 0.15  # The first frame's filter has this much say in them, against drift.
STIFFNESS = 0.005  # Added to the response of no change: a bare line looks the same at any size.
UPRIGHT = 0.005  # Radians a frame. Things that only bend would otherwise turn at random.
MOST_STRETCH = 2.0
SMALLEST_SIDE = 6  # Pixels.
OUTLINE_RATE = 0.4  # How fast the box follows the mask, which flickers.

# Deciding.
THRESHOLD = 0.5  # The score from which a target is found.
CONVINCING = 0.8  # Needed to learn, or to leap to a far place: such a mistake would last.
HOPELESS = 0.1  # Above this score, a lost target's best place is still followed.
LEAST_IN_VIEW = 0.25  # Of the box. With less in the frame, there is nothing to measure.
WHOLE_IN_VIEW = 0.85  # With less, a weak look is not learnt.
WEAK, FAINT = 0.8, 0.35  # Of a cue's usual strength.
RIVALLED = 0.8  # Of a peak's height, that another place reaches.

# Several targets.
SAME_OBJECT = 0.55  # The IoU from which two boxes hold one object.
TOUCHING = 0.1  # The IoU from which one may hide a part of the other.
LEEWAY = 3.0  # While it touches another, places this much less likely by its course start to lose.

# Searching for a lost target.
SEARCH_EVERY, PATIENCE, LATER_EVERY = 2, 40, 5  # Frames: at first, for how long, and then.
SEARCH_SIDES = 14  # The side of the region of one search, which bounds its time.
PROPOSALS = 4  # Places that one search looks at closely.
INSIDE = 0.7  # Of the box: the part that is the same on any ground.
STRANGER_MARGIN = 1.25  # By this a returning target must beat what was in view when it left.
