"""Groups of duplicates, in which every copy has been compared with the file to keep."""

import filecmp
import functools
import logging
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_array, csgraph

from ...runtime.arrays import Array, Floats, Progress
from ...runtime.pool import imap
from .comparison import Decoded, compare
from .files import examine, taken_apart
from .proposals import Links, propose
from .verdicts import LIMITS, better, changes

_DECODED_AT_ONCE = 4

_logger = logging.getLogger("regioncov.retrieval")

Neighbours = dict[int, dict[int, Floats]]
"""For each image, the pose from it to each that it may be a copy of."""


class Copy(NamedTuple):
    """A file in a group that `Index.copies` found."""

    path: Path
    keep: bool
    """True for the first of its group, which shows all that the others do."""
    differs: tuple[str, ...]
    """From the file to keep: "identical", "recompressed", or some of "smaller", "larger",
    "stretched", "cropped", "bordered", "marked", "grey", "mirrored" and "turned"."""
    width: int
    height: int
    bytes: int


class _Verdict(NamedTuple):
    """On an ordered pair of images."""

    pose: Array
    words: tuple[list[str] | None, list[str] | None]
    """How the other differs from each, or None if that one cannot stand in for it."""

    def reversed(self) -> _Verdict:
        return _Verdict(np.linalg.inv(self.pose), self.words[::-1])


def find_copies(
    paths: Sequence[Path],
    sketches: Sequence[Array],
    allowed: Callable[[int, int], bool],
    progress: Progress | None = None,
) -> list[list[Copy]]:
    """Only pairs that are `allowed` are compared."""
    if len(paths) < 2:
        return []

    def half(number: int) -> Progress:
        report = progress or (lambda *_: None)
        return lambda done, total: report(
            number * len(paths) + done * len(paths) // total, 2 * len(paths)
        )

    links = propose(sketches, half(0))
    groups = _verified(paths, links, allowed, half(1))
    return sorted(groups, key=lambda copies: min(copy.path for copy in copies))


def _verified(
    paths: Sequence[Path], links: Links, allowed: Callable[[int, int], bool], progress: Progress
) -> Iterator[list[Copy]]:
    neighbours: Neighbours = defaultdict(dict)
    order = np.argsort(links.agreement, kind="stable")  # A pair's best pose comes last.
    poses = zip(links.poses[order], np.linalg.inv(links.poses[order]), strict=True)
    for (a, b), (pose, inverse) in zip(links.pairs[order].tolist(), poses, strict=True):
        neighbours[a][b], neighbours[b][a] = pose, inverse
    graph = coo_array((np.ones(len(order)), links.pairs.T), (len(paths),) * 2)
    labels = csgraph.connected_components(graph, directed=False)[1]
    clusters = defaultdict(list)
    for picture in sorted(neighbours):
        clusters[labels[picture]].append(picture)

    def verified(pictures: list[int]) -> list[list[Copy]]:
        return list(_Cluster(paths, neighbours, allowed).groups(pictures))

    done = 0
    for cluster, found in zip(clusters.values(), imap(verified, clusters.values()), strict=True):
        yield from found
        done += len(cluster)
        progress(done, len(neighbours))


class _Cluster:
    """Images that links connect, of which some are copies."""

    def __init__(
        self, paths: Sequence[Path], neighbours: Neighbours, allowed: Callable[[int, int], bool]
    ) -> None:
        self._neighbours, self._allowed = neighbours, allowed
        self._file = file = functools.cache(lambda picture: examine(paths[picture]))
        self._decoded = functools.lru_cache(_DECODED_AT_ONCE)(lambda k: Decoded(file(k)))
        self._verdicts: dict[tuple[int, int], _Verdict] = {}

    def groups(self, pictures: list[int]) -> Iterator[list[Copy]]:
        """A copy of a copy that is no copy of the keeper goes round again with the like."""
        while len(pictures) > 1:
            left: list[int] = []
            gathered = self._gathered(pictures)
            keepers = {
                k: keeper for keeper, members in gathered.items() for k in (keeper, *members)
            }
            for keeper, members in gathered.items():
                words = {k: self._judge(k, keeper, pose).words[1] for k, pose in members.items()}
                left += [k for k, differs in words.items() if not differs]
                copies = [
                    self._copy(k, differs)
                    for k, differs in words.items()
                    if differs and not ("smaller" in differs and self._is_ambiguous(k, keepers))
                ]
                if copies:
                    yield [self._copy(keeper, []), *sorted(copies)]
            pictures = left

    def _is_ambiguous(self, picture: int, keepers: dict[int, int]) -> bool:
        """Whether it is a page so reduced that it also passes for a copy of a different one."""
        own, links = keepers[picture], self._neighbours
        poses = {k: pose for k, pose in links[picture].items() if keepers.get(k) == k != own}
        if own in links[picture]:
            onward = ((k, pose @ links[picture][own]) for k, pose in links[own].items())
            poses = {k: pose for k, pose in onward if keepers.get(k) == k} | poses
        return any(
            self._judge(picture, k, pose).words[1] and self._decoded(k).printed > LIMITS.printed
            for k, pose in poses.items()
        )

    def _gathered(self, pictures: list[int]) -> dict[int, dict[int, Floats]]:
        """Each keeper's likely copies, with the pose from each to it."""
        members: dict[int, dict[int, Floats]] = {}
        keepers: dict[int, int] = {}

        def to_keeper(picture: int) -> Floats:
            return members[keepers[picture]].get(picture, np.eye(3))

        # Twice: an image that one keeper refused may suit the better one that came later.
        for picture in 2 * list(self._connected_order(pictures)):
            if picture not in keepers:
                members[picture], keepers[picture] = {}, picture
            for other, pose in reversed(self._neighbours[picture].items()):
                if other not in keepers or keepers[other] == keepers[picture]:
                    continue
                pair = keepers[other], keepers[picture]
                rough = to_keeper(picture) @ np.linalg.inv(to_keeper(other) @ pose)
                verdict = self._judge(*pair, self._neighbours[pair[0]].get(pair[1], rough))
                if (kept := self._kept(pair, verdict)) is None:
                    continue
                winner, loser = pair[kept], pair[1 - kept]
                onward = (verdict if kept else verdict.reversed()).pose
                for member, own in (members.pop(loser) | {loser: np.eye(3)}).items():
                    members[winner][member], keepers[member] = onward @ own, winner
        return members

    def _connected_order(self, pictures: list[int]) -> Iterator[int]:
        """Depth first, so that an image's neighbour is often still decoded."""
        waiting, stack = set(pictures), pictures[::-1]
        while stack:
            if (picture := stack.pop()) in waiting:
                waiting.remove(picture)
                stack += self._neighbours[picture]
                yield picture

    def _kept(self, pair: tuple[int, int], verdict: _Verdict) -> int | None:
        first, second = verdict.words
        if first and second:
            return better((self._file(pair[0]), self._file(pair[1])), (first, second))
        return 0 if first else 1 if second else None

    def _judge(self, first: int, second: int, pose: Floats) -> _Verdict:
        if (second, first) in self._verdicts:
            return self._verdicts[second, first].reversed()
        if (first, second) not in self._verdicts:
            try:
                verdict = self._compared(first, second, pose)
            except (OSError, ValueError) as error:
                _logger.info("Left out a pair that cannot be compared. %s", error)
                verdict = None
            self._verdicts[first, second] = verdict or _Verdict(pose, (None, None))
        return self._verdicts[first, second]

    def _compared(self, first: int, second: int, pose: Floats) -> _Verdict | None:
        if not self._allowed(first, second):
            return None
        a, b = self._file(first), self._file(second)
        if a.bytes == b.bytes and filecmp.cmp(a.path, b.path, shallow=False):
            return _Verdict(np.eye(3), (["identical"], ["identical"]))
        if a.several_frames or b.several_frames or taken_apart(a, b):
            return None
        one, other = self._decoded(first), self._decoded(second)
        if not (found := compare(one, other, pose)):
            return None
        # Only 8 bits are compared, so a deeper file may hold what nothing else does.
        words = None if other.deep else changes(found, 0), None if one.deep else changes(found, 1)
        return _Verdict(found.pose, words)

    def _copy(self, picture: int, differs: list[str]) -> Copy:
        file = self._file(picture)
        return Copy(file.path, not differs, tuple(differs), file.width, file.height, file.bytes)
