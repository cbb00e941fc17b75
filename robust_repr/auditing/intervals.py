"""95% intervals, in percent, for the uncertainty that comes from having only so many texts."""

import math

Z = 1.959963984540054


def share_interval(count: int, total: int) -> tuple[float, float, float]:
    """A share, and the ends of its Wilson interval."""
    share = count / total
    centre = (count + Z**2 / 2) / (total + Z**2)
    half = Z * math.sqrt(total * share * (1 - share) + Z**2 / 4) / (total + Z**2)
    low, high = max(centre - half, 0.0), min(centre + half, 1.0)
    return 100 * share, 100 * min(low, share), 100 * max(high, share)


def drop_interval(broken: int, mended: int, total: int) -> tuple[float, float, float]:
    """The fall in accuracy on the same texts, and the ends of its Agresti-Min paired interval."""
    size = total + 2  # Half a text is added to each cell of the 2 x 2 table.
    centre = (broken - mended) / size
    half = Z * math.sqrt(broken + mended + 1 - size * centre**2) / size
    drop = (broken - mended) / total
    return 100 * drop, 100 * max(centre - half, -1.0), 100 * min(centre + half, 1.0)
