"""Serve a saved model over HTTP.

usage: robust-repr serve --model=model.keras [--port=8000]

POST /predict takes {"texts": [...]}, and GET / is a page for trying the model by hand. It needs
the serve extra. SIGTERM or Ctrl-C stops it once the requests in flight are answered.
"""

import dataclasses

from absl import flags

from ..errors import InputError, require
from ..serving import Limits
from . import options

_LIMITS = {
    "max_bytes": "The largest request body, in bytes.",
    "max_texts": "The most texts in a request.",
    "max_explained": "The most characters in a request that asks for explanations.",
    "max_seconds": "The most seconds of work that a request may need, estimated from its size.",
    "timeout": "Seconds that a client may take to send a header, or a body.",
}


def define(values: flags.FlagValues) -> None:
    options.define_model(values)
    options.define_text(values, "port", "8000", "The port to listen on; 0 takes a free one.")
    text = "The address to listen on. 0.0.0.0 lets in other machines, with no authentication."
    options.define_text(values, "host", "127.0.0.1", text)
    options.define_text(values, "workers", "1", "The number of processes, each with a model copy.")
    whole = "--noselect makes the model read whole texts, without sentence selection."
    flags.DEFINE_bool("select", True, whole, flag_values=values)
    for name, default in dataclasses.asdict(Limits()).items():
        options.define_text(values, name, str(default), _LIMITS[name])


def main(values: flags.FlagValues, arguments: list[str]) -> None:
    options.refuse_arguments(arguments)
    options.check_model(values)
    if not values.host:  # The system would take that for every address.
        raise InputError("--host is empty. Give an address, such as 127.0.0.1.")
    [port] = options.numbers("port", [values.port], int, least=0, most=65535)
    [workers] = options.numbers("workers", [values.workers], int, least=1, most=256)
    limits = {
        name: options.numbers(name, [values[name].value], int, least=1)[0] for name in _LIMITS
    }
    for module in ("fastapi", "uvicorn", "prometheus_client", "jinja2"):
        require(module, "serve", "robust-repr serve")

    from ..serving.server import serve

    serve(values.model, values.host, port, Limits(**limits), workers, values.select)
