"""The searches that the default matcher's score is fitted on.

Each source lists jobs, and a job is a call that makes a few cases from a seed. scikit-image's
photographs, Pillow's font and the DejaVu fonts are left out, so that the tests can use them.
"""

from . import labelled, parts, photographs, screens


def jobs(data):
    return [job for source in (labelled, screens, parts, photographs) for job in source.jobs(data)]
