"""Made clips, in which the target's box is known exactly."""

import numpy as np
from PIL import Image

SWAY = 20  # Pixels of the ground that a crowd keeps spare on each side.


def rendered(ground, target, center, scale=1.0, angle=0.0):
    """A Pillow target, which may have alpha, on a copy of the ground; and its unturned box."""
    size = np.rint(np.multiply(target.size, scale)).astype(int)
    sprite = target.convert("RGBA").resize(size.tolist()).rotate(angle, Image.BILINEAR, True)
    corner = np.rint(center - np.divide(sprite.size, 2)).astype(int)
    frame = ground.copy()
    frame.paste(sprite, corner.tolist(), sprite)
    middle = corner + np.divide(sprite.size, 2)
    return np.array(frame), np.concatenate([middle - size / 2, middle + size / 2])


def noisy(frame, rng):
    return np.clip(frame + 3 * rng.standard_normal(frame.shape, np.float32), 0, 255).astype(
        np.uint8
    )


def leaving(ground, target, *, sliding, away=20, seed=0):
    """Yield frames, boxes and the share of the target in view. It vanishes, or slides off the
    right edge, and then appears in another part of the frame."""
    rng, room = np.random.default_rng(seed), np.array(ground.size)
    start, back = (
        room * rng.uniform([0.6, 0.25], [0.7, 0.4]),
        room * rng.uniform([0.15, 0.65], [0.3, 0.8]),
    )
    step = np.array([room[0] / 80, 0.5])
    last = int((room[0] + target.width / 2 - start[0]) / step[0]) + 1 if sliding else 12
    path = [start + k * step for k in range(last)] + [2 * room] * away
    for center in path + [back + k * step / 2 for k in range(15)]:
        frame, box = rendered(ground, target, center)
        seen = np.diff(np.clip(box.reshape(2, 2), 0, room), axis=0).prod() / np.prod(target.size)
        yield noisy(frame, rng), box, seen


def growing(ground, target, factor=2.0, frames=60, turn=0.0, seed=0):
    """Yield frames and boxes of a target that drifts, grows by `factor` and turns."""
    rng = np.random.default_rng(seed)
    for time in np.linspace(0, 1, frames):
        center = np.multiply(ground.size, [0.35 + 0.3 * time, 0.5 + 0.1 * np.sin(5 * time)])
        frame, box = rendered(ground, target, center, factor**time, turn * time)
        yield noisy(frame, rng), box


def crowd(ground, targets, frames=100, seed=0):
    """Yield frames, (n, 4) boxes and each target's share in view. The targets start apart, on
    curved paths that cross near the middle, and most go on out of the frame. Later ones hide
    earlier ones, and the camera sways."""
    rng, count = np.random.default_rng(seed), len(targets)
    room = np.subtract(ground.size, 2 * SWAY)
    bearings = 2 * np.pi * (np.arange(count) + rng.uniform(-0.15, 0.15, count)) / count
    bearings = rng.permutation(bearings) + rng.uniform(0, 2 * np.pi)
    starts = room * (0.5 + 0.36 * np.column_stack([np.cos(bearings), np.sin(bearings)]))
    meetings = room * rng.uniform(0.42, 0.58, (count, 2))
    arrivals = frames * rng.uniform(0.3, 0.45, (count, 1))
    bends, phases = rng.uniform(-10, 10, (count, 2)), rng.uniform(0, 2 * np.pi, (count + 1, 2))
    growths = rng.uniform(0.85, 1.2, count)
    for time in range(frames):
        sway = np.rint(SWAY * np.sin(time / 15 + phases[-1])).astype(int)
        centers = starts + (meetings - starts) * time / arrivals
        centers += bends * np.sin(time / 12 + phases[:-1]) - sway / 2
        frame = ground.crop((np.tile(SWAY + sway // 2, 2) + np.append((0, 0), room)).tolist())
        owners, boxes, areas = Image.new("L", frame.size), [], []
        for number, (target, center) in enumerate(zip(targets, centers, strict=True), 1):
            size = np.rint(np.multiply(target.size, growths[number - 1] ** (time / frames)))
            sprite = target.convert("RGBA").resize(size.astype(int).tolist())
            corner = tuple(np.rint(center - size / 2).astype(int).tolist())
            solid = sprite.getchannel("A").point(lambda alpha: 255 * (alpha > 127))
            frame.paste(sprite, corner, sprite)
            owners.paste(number, corner, solid)
            boxes.append([*corner, *(corner + size)])
            areas.append(solid.histogram()[255])
        shares = np.divide(owners.histogram()[1 : count + 1], areas)
        yield noisy(np.array(frame), rng), np.array(boxes), shares
