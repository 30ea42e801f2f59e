"""Loading DINOv2 and running it. Nothing else imports PyTorch."""

import contextlib
import functools
import importlib.util
import os
import sys
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from ...runtime.arrays import Array, Singles
from ...runtime.pool import thread_count

REPOSITORY, REVISION = "facebook/dinov2-small", "ed25f3a31f01632728cabb09d1542f84ab7b0056"
FILES = ("config.json", "model.safetensors")
PATCH, WIDTH = 14, 384  # The pixels along a token's side, and the numbers in it.
_MEAN = 255 * np.array([0.485, 0.456, 0.406], np.float32)  # ImageNet's, as in its training.
_DEVIATION = 255 * np.array([0.229, 0.224, 0.225], np.float32)
_NOISE_SIDE, _POSITION_AXES = 16 * PATCH, 24  # From 8 to 64 axes did about as well.

_loading = threading.Lock()


class Network:
    """DINOv2-small, from a folder or else from the Hugging Face hub."""

    def __init__(self, folder: Path | None) -> None:
        self._model = _read(folder or _downloaded())
        self._process = os.getpid()

    def __call__(self, pixels: Array) -> Singles:
        """A token for each patch, row by row, of 8-bit RGB whose sides are whole patches."""
        import torch

        batch = torch.from_numpy((pixels - _MEAN) / _DEVIATION).permute(2, 0, 1)[None]
        before = torch.get_num_threads()
        # OpenMP's threads do not survive a fork, and a child that waits for them hangs.
        torch.set_num_threads(min(thread_count(), before) if os.getpid() == self._process else 1)
        try:
            with torch.inference_mode():
                tokens: Singles = self._model(batch).last_hidden_state[0, 1:].numpy()
        finally:
            torch.set_num_threads(before)
        return tokens

    @functools.cached_property
    def position_axes(self) -> Singles:
        """Orthonormal rows along which a token tells where it lies, and not what it shows.

        They are the directions in which the tokens of an image of noise differ most.
        """
        shape = (_NOISE_SIDE, _NOISE_SIDE, 3)
        tokens = self(np.random.default_rng(0).integers(0, 256, shape, np.uint8))
        axes: Singles = np.linalg.svd(tokens - tokens.mean(axis=0), full_matrices=False)[2]
        return axes[:_POSITION_AXES]


def load_network(model: str | os.PathLike[str] | None) -> Network:
    """Each folder is read once in a process."""
    if not all(map(importlib.util.find_spec, ("torch", "transformers"))):
        raise ModuleNotFoundError(
            'The method "semantic" needs the extra regioncov[semantic]. In a clone, run '
            '`pip install ".[semantic]"`. On Linux, first save gigabytes with the CPU build: '
            "`pip install torch --index-url https://download.pytorch.org/whl/cpu`."
        )
    with _loading:
        return _network(None if model is None else Path(model).absolute())


_network = functools.cache(Network)


def _downloaded() -> Path:
    import huggingface_hub as hub

    kept = [hub.try_to_load_from_cache(REPOSITORY, name, revision=REVISION) for name in FILES]
    if all(isinstance(path, str) for path in kept):
        return Path(str(kept[0])).parent
    print(f"Downloading {REPOSITORY} (88 MB) from the Hugging Face hub, once.", file=sys.stderr)
    try:
        paths = [hub.hf_hub_download(REPOSITORY, name, revision=REVISION) for name in FILES]
    except Exception as error:  # Its HTTP client's errors have no common base.
        raise OSError(
            f"Could not download {REPOSITORY}. Without a connection, copy its "
            f"{' and '.join(FILES)} into a folder, and give that as the network. ({error})"
        ) from error
    return Path(paths[0]).parent


def _read(folder: Path) -> Any:
    if missing := [name for name in FILES if not os.path.isfile(folder / name)]:
        raise FileNotFoundError(
            f"{folder} has no {' or '.join(missing)}. The network must be a folder that holds "
            f"those files of {REPOSITORY}."
        )
    from transformers import Dinov2Model

    try:
        with _quietly():
            model, report = Dinov2Model.from_pretrained(
                folder, use_safetensors=True, local_files_only=True, output_loading_info=True
            )
    except Exception as error:  # Each library that reads a part has errors of its own.
        raise ValueError(f"{folder} does not hold a readable {REPOSITORY}: {error}") from error
    shape = model.config.patch_size, model.config.hidden_size
    if report["missing_keys"] or shape != (PATCH, WIDTH):
        raise ValueError(f"{folder} holds another model than {REPOSITORY}, which the score needs.")
    return model.float().eval()


@contextlib.contextmanager
def _quietly() -> Iterator[None]:
    """transformers draws a progress bar even for a file that is on disk."""
    from transformers.utils import logging

    shown = logging.is_progress_bar_enabled()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        if shown:
            logging.enable_progress_bar()
