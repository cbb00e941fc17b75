"""Fetching published vectors once. A cached file is used without asking the network."""

import contextlib
import os
import sys
from pathlib import Path

from robust_repr.vectors.sources import UnusableVectors


def hub_file(repository: str, name: str) -> Path:
    import huggingface_hub

    cached = huggingface_hub.try_to_load_from_cache(repository, name)
    if isinstance(cached, str):
        return Path(cached)
    url = f"https://huggingface.co/{repository}/resolve/main/{name}"
    _refuse_if_offline(url)
    try:
        return Path(huggingface_hub.hf_hub_download(repository, name))
    except Exception as error:  # The client raises its own errors and those of its transports.
        raise _failed(url, error) from error


def gensim_file(name: str) -> Path:
    from gensim import downloader

    cached = Path(downloader.BASE_DIR, name, f"{name}.gz")
    if cached.is_file():
        return cached
    url = f"{downloader.DOWNLOAD_BASE_URL}/{name}/{name}.gz"
    _refuse_if_offline(url)
    try:
        with contextlib.redirect_stdout(sys.stderr):  # Its progress bar is no part of our output.
            return Path(downloader.load(name, return_path=True))
    except Exception as error:  # gensim raises a bare Exception for a wrong checksum.
        raise _failed(url, error) from error


def _refuse_if_offline(url: str) -> None:
    if os.environ.get("ROBUST_REPR_OFFLINE", "") not in ("", "0"):
        raise UnusableVectors(f"{url} is not cached, and ROBUST_REPR_OFFLINE forbids downloads")


def _failed(url: str, error: Exception) -> UnusableVectors:
    reason = str(error).strip().partition("\n")[0][:160].rstrip(".") or type(error).__name__
    return UnusableVectors(f"downloading {url} failed ({reason})")
