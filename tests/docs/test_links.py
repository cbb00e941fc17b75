"""Every relative link and anchor in the Markdown files and the notebooks leads somewhere."""

import collections
import json
import re
import urllib.parse
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
FOLDERS = ("docs", "examples", "experiments", "notebooks", "robust_repr")
PAGES = sorted(
    path
    for path in [*ROOT.glob("*.md"), *(p for name in FOLDERS for p in (ROOT / name).rglob("*"))]
    if path.suffix in (".md", ".ipynb") and "node_modules" not in path.parts
)


def prose(path):
    """The page's Markdown without its fenced code."""
    text = path.read_text(encoding="utf-8")
    if path.suffix == ".ipynb":
        cells = json.loads(text)["cells"]
        text = "\n\n".join("".join(c["source"]) for c in cells if c["cell_type"] == "markdown")
    return re.sub(r"^ *```.*?^ *```", "", text, flags=re.DOTALL | re.MULTILINE)


def anchors(path):
    """The anchors that GitHub gives the page's headings."""
    seen = collections.Counter()
    for heading in re.findall(r"^#+ +(.*)", prose(path), re.MULTILINE):
        words = re.sub(r"\]\([^)]*\)", "", heading).strip().lower()
        slug = re.sub(r"[^\w\- ]", "", words).replace(" ", "-")
        yield f"{slug}-{seen[slug]}" if seen[slug] else slug
        seen[slug] += 1


def broken_links(page):
    text = re.sub(r"`[^`\n]*`", "code", prose(page))
    pattern = r"""(?:\]\(|^\[[^]]+\]: +|\b(?:src|href)=")([^)"\s]+)"""
    for link in re.findall(pattern, text, re.MULTILINE):
        parts = urllib.parse.urlsplit(link)
        target = page.parent / urllib.parse.unquote(parts.path) if parts.path else page
        anchor = urllib.parse.unquote(parts.fragment) if target.suffix == ".md" else ""
        if not parts.scheme and (not target.exists() or anchor and anchor not in anchors(target)):
            yield link


@pytest.mark.parametrize("page", PAGES, ids=lambda path: path.relative_to(ROOT).as_posix())
def test_no_link_is_broken(page):
    assert list(broken_links(page)) == []


def test_a_missing_file_or_heading_is_noticed(tmp_path):
    (page := tmp_path / "a.md").write_text(
        "# What `λ` does\n[a](#what-λ-does) [b](a.md#gone) ![c](gone.png) `x[0](y)`\n"
        "```sh\n# comment\n```\n[d](#comment) [e](https://example.org/gone)\n",
        encoding="utf-8",
    )
    assert list(broken_links(page)) == ["a.md#gone", "gone.png", "#comment"]
