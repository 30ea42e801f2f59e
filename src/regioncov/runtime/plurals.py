"""Counts in messages."""


def counted(count: int, one: str, several: str = "") -> str:
    """Such as "1 box" and "1,200 boxes"."""
    return f"{count:,} {one if count == 1 else several or one + 's'}"
