"""Reading the table that says where targets are in a video's frames."""

from pathlib import Path

from .tables import Box, read_numbered_boxes


def read_targets(path: Path) -> dict[int, dict[int, Box]]:
    """For each frame's number, the box of each id."""
    targets: dict[int, dict[int, Box]] = {}
    for line, (frame, target), box in read_numbered_boxes(path, ("frame", "id")):
        place = f"{path}, line {line}"
        for name, value in (("frame", frame), ("id", target)):
            if value < 0 or not value.is_integer():
                raise ValueError(f"{place}: {name} is {value:g}, not a whole number from 0.")
        boxes = targets.setdefault(int(frame), {})
        if int(target) in boxes:
            raise ValueError(f"{place}: target {target:g} already has a box in frame {frame:g}.")
        boxes[int(target)] = box
    return targets
