"""Fetching published vectors once. A cached file is used without asking the network."""

import contextlib
import sys
from pathlib import Path

from robust_repr._core.downloads import failed, refuse_if_offline


def gensim_file(name: str) -> Path:
    from gensim import downloader

    cached = Path(downloader.BASE_DIR, name, f"{name}.gz")
    if cached.is_file():
        return cached
    url = f"{downloader.DOWNLOAD_BASE_URL}/{name}/{name}.gz"
    refuse_if_offline(url)
    try:
        with contextlib.redirect_stdout(sys.stderr):  # Its progress bar is no part of our output.
            return Path(downloader.load(name, return_path=True))
    except Exception as error:  # gensim raises a bare Exception for a wrong checksum.
        raise failed(url, error) from error
