"""Serve a saved model over HTTP.

usage: robust-repr serve --model=model.keras [--port=8000]

POST /predict takes {"texts": [...]}, and GET / is a page for trying the model by hand. It needs
the serve extra. SIGTERM or Ctrl-C stops it once the requests in flight are answered.
"""

import importlib

from absl import flags

from robust_repr.cli import model_io, options
from robust_repr.cli.flag_kinds import define_text
from robust_repr.errors import InputError, require
from robust_repr.serving.limits import Limits


def define(values: flags.FlagValues) -> None:
    model_io.define_model(values)
    define_text(values, "port", "8000", "The port to listen on; 0 takes a free one.")
    text = "The address to listen on. 0.0.0.0 lets in other machines, with no authentication."
    define_text(values, "host", "127.0.0.1", text)
    define_text(values, "max_bytes", str(Limits.max_bytes), "The largest body of a request.")
    define_text(values, "max_texts", str(Limits.max_texts), "The most texts in a request.")
    text = "The most characters in a request that asks for explanations."
    define_text(values, "max_explained", str(Limits.max_explained), text)


def main(values: flags.FlagValues, arguments: list[str]) -> None:
    options.refuse_arguments(arguments)
    model_io.check_model(values)
    if not values.host:  # The system would take that for every address.
        raise InputError("--host is empty. Give an address, such as 127.0.0.1.")
    [port] = options.numbers("port", [values.port], int, least=0, most=65535)
    names = ("max_bytes", "max_texts", "max_explained")
    limits = Limits(*(options.numbers(n, [getattr(values, n)], int, least=1)[0] for n in names))
    for module in ("fastapi", "uvicorn"):
        require(module, "serve", "robust-repr serve")

    from robust_repr.serving.app import create_app
    from robust_repr.serving.server import serve

    predictor = options.load_model(values.model)
    importlib.import_module("robust_repr.kernels")  # Or a short text would be done without them.
    predictor.predict(["This loads the kernels and the speling index, so that no request has to."])
    serve(create_app(predictor, limits), values.host, port)
