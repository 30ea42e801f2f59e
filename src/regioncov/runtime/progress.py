"""One even measure of progress for a job with several stages."""

from .arrays import Progress

STEPS = 1000


def stage(progress: Progress | None, start: float, end: float) -> Progress:
    """The callback for a stage that takes the job from one share of the way to another."""

    def report(done: int, total: int) -> None:
        if progress:
            progress(round(STEPS * (start + (end - start) * done / total)), STEPS)

    return report
