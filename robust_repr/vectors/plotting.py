"""Plots words on their first two principal components, with arrows between pairs."""

import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from .._core import messages
from .._core.output import PathLike, atomic_path, terminal_safe
from ..errors import InputError, require
from .explore import unit_vectors
from .loading import Vectors
from .sources import principal_axes

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

CAPITALS = (
    ("china", "beijing"),
    ("france", "paris"),
    ("germany", "berlin"),
    ("greece", "athens"),
    ("italy", "rome"),
    ("japan", "tokyo"),
    ("poland", "warsaw"),
    ("portugal", "lisbon"),
    ("russia", "moscow"),
    ("spain", "madrid"),
    ("turkey", "ankara"),
)
_PLAIN, _TARGET = "#1f5fa8", "#c4501b"


def project(vectors: Vectors, words: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    """Return the words' first two PCA coordinates, and the share of variance that each explains."""
    centred = unit_vectors(vectors, words).astype(np.float64)
    centred -= centred.mean(axis=0)
    if len(words) < 3 or centred.shape[1] < 2 or np.allclose(centred, 0):
        raise InputError("A plot needs at least three words with different vectors. Add words.")
    points = centred @ principal_axes(centred, 2)
    return points, (points**2).sum(axis=0) / (centred**2).sum()


def plot_words(vectors: Vectors, groups: Sequence[Sequence[str]]) -> "Figure":
    """Plot words on their first two principal components, and return the matplotlib figure.

    Each of `groups` is one word, or two words with an arrow from the first to the second. `vectors`
    must hold all of the words.
    """
    words = list(dict.fromkeys(word for group in groups for word in group))
    points, explained = project(vectors, words)
    place = dict(zip(words, points, strict=True))
    targets = {word for group in groups for word in group[1:]}
    colours = [_TARGET if word in targets else _PLAIN for word in words]

    figure = require("matplotlib.figure", "plot", "Plotting").Figure((8, 6), layout="constrained")
    axes = figure.subplots()
    axes.scatter(*points.T, c=colours, s=22, zorder=3)
    arrow = {"arrowstyle": "->", "color": "0.65", "shrinkA": 4, "shrinkB": 4}
    for start, end in (group for group in groups if len(group) == 2):
        axes.annotate("", place[end], place[start], arrowprops=arrow)
    axes.margins(0.14, 0.08)
    axes.spines[["top", "right"]].set_visible(False)
    axes.set_xlabel(f"First component ({explained[0]:.0%} of the variance)")
    axes.set_ylabel(f"Second component ({explained[1]:.0%})")
    axes.set_title(terminal_safe(Path(vectors.source).name), parse_math=False)
    with warnings.catch_warnings(action="ignore"):  # Missing glyphs are reported on saving.
        _label(axes, words, points, colours)
    return figure


def save_figure(figure: "Figure", path: PathLike, *, overwrite: bool = True) -> None:
    """Write a figure atomically, in the format of the path's suffix. Warn of missing glyphs."""
    kind = Path(path).suffix[1:].lower()
    matplotlib = require("matplotlib", "plot", "Plotting")
    with (
        warnings.catch_warnings(record=True, action="always") as caught,
        matplotlib.rc_context({"svg.fonttype": "none"}),  # The viewer's fonts cover more scripts.
        atomic_path(path, overwrite=overwrite) as scratch,
    ):
        figure.savefig(scratch, format=kind, dpi=130)
    if kind != "svg" and any("missing from" in str(warning.message) for warning in caught):
        messages.warn(
            "The font lacks some of these characters. Write an .svg file, which keeps them."
        )


def _label(axes: "Axes", words: list[str], points: np.ndarray, colours: list[str]) -> None:
    """Write each word beside its point, on the side where it overlaps least with the others."""
    axes.figure.draw_without_rendering()  # type: ignore[union-attr]
    dots = axes.transData.transform(points)
    taken: list = []
    for word, point, colour in zip(words, points, colours, strict=True):
        label = axes.annotate(
            terminal_safe(word),
            point,
            (0, 0),
            textcoords="offset points",
            color=colour,
            va="center",
            parse_math=False,
        )
        outwards = 1 if point[0] > 0 else -1
        options = []
        for side, rise in [(side, rise) for side in (outwards, -outwards) for rise in (0, 8, -8)]:
            label.set(position=(6 * side, rise), ha="left" if side > 0 else "right")
            box = label.get_window_extent()
            options.append((box.count_overlaps(taken) + box.count_contains(dots), side, rise, box))
        _, side, rise, box = min(options, key=lambda option: option[0])
        label.set(position=(6 * side, rise), ha="left" if side > 0 else "right")
        taken.append(box)
