"""Learning from labelled images: two ready systems, and scikit-learn parts for making others."""

from .classifier import ImageClassifier
from .clustering import KernelKMeans
from .coding import CodingClassifier, KernelCoder
from .detector import Detector
from .kernels import Embedding, Kernel
from .neighbors import NeighborsClassifier
from .regions import RegionCovariances

__all__ = [
    "CodingClassifier",
    "Detector",
    "Embedding",
    "ImageClassifier",
    "Kernel",
    "KernelCoder",
    "KernelKMeans",
    "NeighborsClassifier",
    "RegionCovariances",
]
