# The public names. `__init__.py` reads this list too.

from .cells.scene import Scene as Scene
from .descriptors.covariances import describe as describe
from .descriptors.feature_maps import feature_map as feature_map
from .descriptors.features import feature_names as feature_names
from .estimators.covariance import covariance as covariance
from .loading import load as load
from .matching.batch import find_all as find_all
from .matching.finder import Finder as Finder
from .matching.finder import find as find
from .matching.matches import Matches as Matches
from .media.annotations.reading import read_boxes as read_boxes
from .media.image_reader import read_image as read_image
from .media.video import read_video as read_video
from .restoration.api import deblur as deblur
from .restoration.api import denoise as denoise
from .restoration.api import upscale as upscale
from .restoration.dictionary import PatchDictionary as PatchDictionary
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
from .tracking.tracker import MultiTracker as MultiTracker
from .tracking.tracker import Tracker as Tracker

__version__: str
