"""The size that a model resizes images to."""

Size = int | tuple[int, int]  # the side of a square, or a height and a width


def sides(size: Size) -> tuple[int, int]:
    """The height and the width.

    >>> sides(8), sides((8, 4))
    ((8, 8), (8, 4))
    """
    return (size, size) if isinstance(size, int) else size
