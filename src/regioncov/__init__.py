"""Find things in pictures from one example, with region covariance descriptors.

Names are loaded on first use, so that importing the package is immediate.
"""

import importlib
from typing import TYPE_CHECKING

__version__ = "0.1.0"

if TYPE_CHECKING:
    from .cells.scene import Scene as Scene
    from .descriptors.describing import describe as describe
    from .descriptors.features import feature_names as feature_names
    from .descriptors.maps import feature_map as feature_map
    from .estimators.estimating import covariance as covariance
    from .loading import load as load
    from .matching.batch import find_all as find_all
    from .matching.finder import Finder as Finder
    from .matching.finder import find as find
    from .matching.matches import Matches as Matches
    from .media.annotations.reading import read_boxes as read_boxes
    from .media.reading import read_image as read_image
    from .media.video import read_video as read_video
    from .restoration.dictionary import PatchDictionary as PatchDictionary
    from .restoration.restoring import deblur as deblur
    from .restoration.restoring import denoise as denoise
    from .restoration.restoring import upscale as upscale
    from .retrieval.index import Index as Index
    from .runtime.pool import threads as threads
    from .spd.distances import distance as distance
    from .spd.distances import embed as embed
    from .spd.distances import kernel as kernel
    from .spd.distances import pairwise_distances as pairwise_distances
    from .spd.means import mean as mean
    from .spd.neighbors import Neighbors as Neighbors
    from .spd.neighbors import nearest as nearest
    from .spd.singular import independent_features as independent_features
    from .spd.singular import repair as repair
    from .studies.detection.run import evaluate_detector as evaluate_detector
    from .studies.evaluation.run import evaluate as evaluate
    from .studies.study.run import study as study
    from .tracking.sighting import Sighting as Sighting
    from .tracking.tracker import Tracker as Tracker

_HOMES = {
    "Finder": "matching.finder",
    "Index": "retrieval.index",
    "Matches": "matching.matches",
    "Neighbors": "spd.neighbors",
    "PatchDictionary": "restoration.dictionary",
    "Scene": "cells.scene",
    "Sighting": "tracking.sighting",
    "Tracker": "tracking.tracker",
    "covariance": "estimators.estimating",
    "deblur": "restoration.restoring",
    "denoise": "restoration.restoring",
    "describe": "descriptors.describing",
    "distance": "spd.distances",
    "embed": "spd.distances",
    "evaluate": "studies.evaluation.run",
    "evaluate_detector": "studies.detection.run",
    "feature_map": "descriptors.maps",
    "feature_names": "descriptors.features",
    "find": "matching.finder",
    "find_all": "matching.batch",
    "independent_features": "spd.singular",
    "kernel": "spd.distances",
    "load": "loading",
    "mean": "spd.means",
    "nearest": "spd.neighbors",
    "pairwise_distances": "spd.distances",
    "read_boxes": "media.annotations.reading",
    "read_image": "media.reading",
    "read_video": "media.video",
    "repair": "spd.singular",
    "study": "studies.study.run",
    "threads": "runtime.pool",
    "upscale": "restoration.restoring",
}

__all__ = sorted(_HOMES)


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'regioncov' has no attribute {name!r}")
    value = globals()[name] = getattr(importlib.import_module(f".{_HOMES[name]}", __name__), name)
    return value


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
