"""Noisy copies of the rows of a table, to train on."""

from collections.abc import Iterator, Sequence

from robust_repr.noise import Noise, apply_noise


def noisy_copies(
    cells: Sequence[str],
    text_columns: Sequence[int],
    noises: Sequence[Noise],
    alpha: float,
    copies: int = 1,
    seed: int = 0,
) -> Iterator[list[str]]:
    """Up to `copies` copies of a row for each noise, with only the text columns changed.

    A copy that repeats the row or an earlier copy, or has no text left, teaches nothing and is
    left out. So are the copies of a row that has no text.
    """
    texts = [cells[column] for column in text_columns]
    if not "".join(texts).strip():
        return
    seen = {tuple(texts)}
    for noise in noises:
        for number in range(copies):
            noisy = tuple(apply_noise(noise, texts, alpha, seed + number))
            if noisy not in seen and "".join(noisy).strip():
                seen.add(noisy)
                changes = dict(zip(text_columns, noisy, strict=True))
                yield [changes.get(column, cell) for column, cell in enumerate(cells)]
