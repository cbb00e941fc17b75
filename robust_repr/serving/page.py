"""The page at `/`, which holds its own style and script and talks only to this server."""

import base64
import hashlib
import typing
from importlib import resources

import jinja2

from robust_repr._core.version import __version__
from robust_repr.inference.predictor import Predictor
from robust_repr.noise.registry import REGISTRY
from robust_repr.serving.schemas import PageNoise


def document(predictor: Predictor) -> str:
    """The page's HTML."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("robust_repr.serving"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
    )
    return environment.get_template("try.html").render(
        labels=len(predictor.labels),
        noises={name: REGISTRY[name].summary for name in typing.get_args(PageNoise)},
        shared_style=_source("auditing/templates/report.css"),
        script=_source("serving/templates/try.js"),
        version=__version__,
    )


def headers() -> dict[str, str]:
    """A policy under which a browser runs the page's one script and fetches nothing else."""
    digest = hashlib.sha256(_source("serving/templates/try.js").encode()).digest()
    policy = (
        f"default-src 'none'; script-src 'sha256-{base64.b64encode(digest).decode()}'; "
        "style-src 'unsafe-inline'; img-src data:; connect-src 'self'"
    )
    return {"Content-Security-Policy": policy}


def _source(path: str) -> str:
    return resources.files("robust_repr").joinpath(path).read_text(encoding="utf-8")
