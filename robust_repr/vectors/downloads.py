"""The published vector files in gensim's collection."""

import os
from pathlib import Path

from robust_repr._core.downloads import download

BASE_URL = "https://github.com/RaRe-Technologies/gensim-data/releases/download"
MD5 = {  # From the collection's own list.
    "word2vec-google-news-300": "a5e5354d40acb95f9ec66d5977d140ef",
    "glove-wiki-gigaword-300": "29e9329ac2241937d55b852e8284e89b",
}


def gensim_file(name: str) -> Path:
    """The copy that gensim has downloaded, or else one of our own beside it.

    gensim's downloader leaves its partial file behind when it is interrupted.
    """
    cache = Path(os.environ.get("GENSIM_DATA_DIR", "~/gensim-data")).expanduser()
    theirs = cache / name / f"{name}.gz"
    if theirs.is_file():
        return theirs
    # Not in gensim's folder for it, which gensim would then expect to hold its loading script.
    ours = cache / "robust_repr" / f"{name}.gz"
    if not ours.is_file():
        download(f"{BASE_URL}/{name}/{name}.gz", f"md5:{MD5[name]}", ours)
    return ours
