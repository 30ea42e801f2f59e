"""Find things in images from one example, with region covariance descriptors.

The public names are loaded on first use, so importing is immediate.
"""

lazy from .cells.scene import Scene
lazy from .descriptors.covariances import describe
lazy from .descriptors.feature_maps import feature_map
lazy from .descriptors.features import feature_names
lazy from .estimators.covariance import covariance
lazy from .loading import load
lazy from .matching.batch import find_all
lazy from .matching.finder import Finder, find
lazy from .matching.matches import Matches
lazy from .media.annotations.reading import read_boxes
lazy from .media.image_reader import read_image
lazy from .media.video import read_video
lazy from .restoration.api import deblur, denoise, upscale
lazy from .restoration.dictionary import PatchDictionary
lazy from .retrieval.index import Index
lazy from .runtime.pool import threads
lazy from .spd.distances import distance, embed, kernel, pairwise_distances
lazy from .spd.means import mean
lazy from .spd.neighbors import Neighbors, nearest
lazy from .spd.singular import independent_features, repair
lazy from .studies.detection.run import evaluate_detector
lazy from .studies.evaluation.run import evaluate
lazy from .studies.study.run import study
lazy from .tracking.sighting import Sighting
lazy from .tracking.tracker import MultiTracker, Tracker

__version__ = "0.1.0"

__all__ = [
    "Finder",
    "Index",
    "Matches",
    "MultiTracker",
    "Neighbors",
    "PatchDictionary",
    "Scene",
    "Sighting",
    "Tracker",
    "covariance",
    "deblur",
    "denoise",
    "describe",
    "distance",
    "embed",
    "evaluate",
    "evaluate_detector",
    "feature_map",
    "feature_names",
    "find",
    "find_all",
    "independent_features",
    "kernel",
    "load",
    "mean",
    "nearest",
    "pairwise_distances",
    "read_boxes",
    "read_image",
    "read_video",
    "repair",
    "study",
    "threads",
    "upscale",
]
