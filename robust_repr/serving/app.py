"""The routes of the server."""

import asyncio
import base64
import contextlib
import dataclasses
import hashlib
import time
import typing
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from fastapi import FastAPI, HTTPException, Request, Response
from fastapi.responses import HTMLResponse, JSONResponse
from pydantic import BaseModel, ValidationError
from starlette.requests import ClientDisconnect

from .._core import pages
from .._core.checks import without_half_characters
from .._core.version import __version__
from ..data.tokens import Word
from ..errors import InputError
from ..inference import drift
from ..inference.explanations import explain, words_to_read
from ..inference.predictor import Predictor
from ..noise import apply_noise
from ..noise.registry import REGISTRY
from . import Limits, metrics, schemas

Body = TypeVar("Body", bound=BaseModel)

_AT_ONCE = 0.0002  # A request of fewer estimated seconds is answered without a thread.
_SMALL = 0.05  # A request of fewer estimated seconds never queues behind a large one.
_MOST_WAITING = 64  # The most large requests in the queue.
_SENTENCE_SECONDS = 15e-6  # The cost of finding and scoring one sentence or line.
_NOISE_TRIES = 20


def create_app(predictor: Predictor, limits: Limits) -> FastAPI:
    """Return the ASGI application. Large requests get their own threads, so small ones never wait.

    Args:
        predictor: The model to serve.
        limits: The limits on one request.

    Returns:
        The application, with a page at `/` and the routes that `/openapi.json` describes.
    """
    # FastAPI's own pages of documentation would fetch their scripts from elsewhere.
    app = FastAPI(title="robust_repr", version=__version__, docs_url=None, redoc_url=None)
    app.description = (
        f"A request may have {limits.max_bytes:,} bytes and {limits.max_texts:,} texts, or "
        f"{limits.max_explained:,} characters if it asks for explanations."
    )
    service, (document, headers) = _Service(predictor, limits), _page(predictor)

    @app.post(
        "/predict",
        response_model=schemas.PredictResponse,
        **schemas.described(schemas.PredictRequest),
    )
    async def predict(request: Request) -> Response:
        """Label texts."""
        with service.answering("/predict"):
            example = '{"texts": ["one text", "another"]}'
            body = await _read_body(request, schemas.PredictRequest, limits, example)
            if (seconds := service.estimate(body)) < _AT_ONCE:
                return JSONResponse(await service.predicted_with_others(body))
            return await service.run(seconds, lambda: JSONResponse(service.predicted(body)))

    @app.post("/noise", **schemas.described(schemas.NoiseRequest))
    async def noise(request: Request) -> schemas.NoiseResponse:
        """Add noise to a text, as the page's button does."""
        with service.answering("/noise"):
            example = '{"text": "one text", "noise": "typo", "level": 0.3, "seed": 0}'
            body = await _read_body(request, schemas.NoiseRequest, limits, example)
            seconds = _SMALL * len(body.text) / 2000
            return schemas.NoiseResponse(text=await service.run(seconds, lambda: _noisy(body)))

    @app.get("/health", response_model=schemas.Health)
    async def health() -> Response:
        """Report that the model is loaded, and whether recent texts have drifted."""
        warning = {"drift": drift.WARNING} if service.monitor.has_drifted() else {}
        return JSONResponse({"status": "ok", **warning})

    @app.get("/metrics", include_in_schema=False)
    async def counts() -> Response:
        return Response(service.metrics.report(), media_type=metrics.CONTENT_TYPE)

    @app.get("/", include_in_schema=False)
    async def home() -> HTMLResponse:
        return HTMLResponse(document, headers=headers)

    return app


@dataclasses.dataclass
class _Batch:
    """Several requests with the same options, whose texts are predicted in one call."""

    texts: list[str] = dataclasses.field(default_factory=list)
    answer: dict[str, Any] | None = None


class _Service:
    """Runs the model on thread pools, and keeps the metrics and the drift monitor."""

    def __init__(self, predictor: Predictor, limits: Limits) -> None:
        self.predictor, self.limits, self.metrics = predictor, limits, metrics.Metrics()
        self.monitor = drift.DriftMonitor(predictor.abstention.profile)
        self._small, self._large, self._waiting = ThreadPoolExecutor(4), ThreadPoolExecutor(2), 0
        self._open_batches: dict[str, _Batch] = {}

    @contextlib.contextmanager
    def answering(self, route: str) -> Iterator[None]:
        """Record a request in the metrics, and turn its exceptions into HTTP statuses."""
        began, status = time.perf_counter(), 500
        try:
            try:
                yield
            except InputError as error:
                raise HTTPException(422, str(error)) from error
            except asyncio.CancelledError as error:
                raise HTTPException(503, "The server is stopping. Send it again.") from error
            status = 200
        except HTTPException as error:
            status = error.status_code
            raise
        finally:
            self.metrics.count_request(route, status, time.perf_counter() - began)

    async def run(self, seconds: float, work: Callable[[], Any]) -> Any:
        """Run `work` on the thread pool that suits its estimated duration in `seconds`."""
        loop = asyncio.get_running_loop()
        if seconds < _SMALL:
            return await loop.run_in_executor(self._small, work)
        if self._waiting >= _MOST_WAITING:
            raise HTTPException(503, "Too many large requests are waiting. Send it again later.")
        self._waiting += 1
        try:
            return await loop.run_in_executor(self._large, work)
        finally:
            self._waiting -= 1

    def estimate(self, body: schemas.PredictRequest) -> float:
        """Return the seconds that a request should take. Raise status 413 if it is over a limit."""
        limits, size = self.limits, sum(map(len, body.texts))
        if len(body.texts) > limits.max_texts:
            raise _too_much(f"{len(body.texts):,} texts are", f"{limits.max_texts:,}", "max_texts")
        if body.explain and size > limits.max_explained:
            limit = f"{limits.max_explained:,} for explanations"
            raise _too_much(f"{size:,} characters are", limit, "max_explained")
        words = words_to_read(self.predictor, body.texts, body.explain)
        seconds = max(words / self.predictor.words_a_second, size / 2_000_000)
        seconds += _selection_seconds(self.predictor, body.texts) * (1 + body.explain)
        if seconds > limits.max_seconds:
            raise _too_much(f"{seconds:.0f} s of work is", f"{limits.max_seconds} s", "max_seconds")
        return seconds + _AT_ONCE * body.explain

    async def predicted_with_others(self, body: schemas.PredictRequest) -> dict[str, Any]:
        """Answer a tiny request, sharing one call of the model with others that arrive with it."""
        options = body.model_dump_json(exclude={"texts"})
        batch = self._open_batches.setdefault(options, _Batch())
        own = slice(len(batch.texts), len(batch.texts) + len(body.texts))
        batch.texts += body.texts
        await asyncio.sleep(0)  # Let requests that have already arrived join the batch.
        if batch.answer is None:
            self._open_batches.pop(options, None)
            batch.answer = self.predicted(body.model_copy(update={"texts": batch.texts}))
        return batch.answer | {"predictions": batch.answer["predictions"][own]}

    def predicted(self, body: schemas.PredictRequest) -> dict[str, Any]:
        """Return the response body for a request to `/predict`."""
        predictor, texts = self.predictor, body.texts
        policy = predictor.policy(body.precision, body.recall)
        policy = dataclasses.replace(policy, refuses_blank=True)
        predictions = predictor.classify(texts, policy)
        self.metrics.count_answers(predictions)
        self.monitor.add(texts, most=drift.WINDOW // 4)
        pairs = zip(predictions.answers(), predictions.confidences(), strict=True)
        rows: list[dict[str, Any]] = [{"label": label, "confidence": p} for label, p in pairs]
        levels = predictor.level_answers(texts, predictions, policy)
        for position, (row, rule) in enumerate(zip(rows, predictions.rules, strict=True)):
            if rule is not None:
                row["rule"] = rule
            if levels:
                row["levels"] = {name: answers[position] for name, answers in levels.items()}
        if body.top_k:
            columns, values = predictions.ranked(min(body.top_k, len(predictor.labels)))
            for row, *ranked in zip(rows, columns.tolist(), values.tolist(), strict=True):
                row["suggestions"] = [
                    {"label": predictor.labels[column], "confidence": value}
                    for column, value in zip(*ranked, strict=True)
                ]
        if body.explain:
            for row, text in zip(rows, texts, strict=True):
                row["explanation"] = _explanation(predictor, text)
        remarks = {"warning": policy.caveat, "note": policy.outlook}
        return {"predictions": rows, **{k: v for k, v in remarks.items() if v}}


def _selection_seconds(predictor: Predictor, texts: list[str]) -> float:
    """Estimate the time that sentence selection adds to labelling these texts."""
    if predictor.selector is None:
        return 0.0
    messages = list(filter(predictor.selector.is_message, texts))
    sentences = sum(text.count(end) for text in messages for end in "\n.!?…。！？")
    # Selection reads a message up to twice more.
    seconds = 2 * words_to_read(predictor, messages) / predictor.words_a_second
    return seconds + sentences * _SENTENCE_SECONDS


def _explanation(predictor: Predictor, text: str) -> dict[str, Any]:
    """Return a text's explanation as plain data, with the words that the model does not know."""
    found, knows = explain(predictor, text), predictor.legibility.knows_word
    unknown = [
        i
        for i, each in enumerate(found.words)
        if any(map(str.isalpha, each.read_as)) and not each.skipped
        if not knows(Word(each.word, each.start, each.end, each.read_as))
    ]
    return {"label": found.label, "words": [w._asdict() for w in found.words], "unknown": unknown}


def _noisy(body: schemas.NoiseRequest) -> str:
    """Return the request's text with noise, trying up to 20 seeds until the text changes."""
    seeds = range(body.seed * _NOISE_TRIES, (body.seed + 1) * _NOISE_TRIES)
    draws = (apply_noise(body.noise, [body.text], body.level, seed)[0] for seed in seeds)
    return next((draw for draw in draws if draw != body.text), body.text)


def _too_much(what: str, limit: str, flag: str) -> HTTPException:
    advice = f"Send less at a time, or raise the server's --{flag}."
    return HTTPException(413, f"{what} over the limit of {limit}. {advice}")


async def _read_body(request: Request, schema: type[Body], limits: Limits, example: str) -> Body:
    """Read and validate a JSON body of any content type. Errors show `example` as a valid body."""
    declared, content = request.headers.get("content-length", ""), bytearray()
    size = int(declared) if declared.isdecimal() else 0
    try:
        async with asyncio.timeout(limits.timeout):
            chunks = request.stream()
            while size <= limits.max_bytes and (chunk := await anext(chunks, None)) is not None:
                content += chunk
                size = len(content)
    except (ClientDisconnect, TimeoutError) as error:
        cause = f"The body did not arrive within {limits.timeout} s. Send it again."
        raise HTTPException(408, cause, {"Connection": "close"}) from error
    if size > limits.max_bytes:
        raise _too_much("The body is", f"{limits.max_bytes:,} bytes", "max_bytes")
    try:
        text = content.decode("utf-8-sig", "replace")
        return schema.model_validate_json(without_half_characters(text))
    except ValidationError as error:
        first = error.errors(include_input=False)[0]
        place = ".".join(map(str, first["loc"]))[:80] or "The body"
        raise HTTPException(422, f"{place}: {first['msg']}. Send JSON like {example}") from error


def _page(predictor: Predictor) -> tuple[str, dict[str, str]]:
    """Return the try-it page, and headers that allow only its own script and this server."""
    templates = pages.environment("serving")
    script = templates.get_template("try.js").render()
    document = templates.get_template("try.html").render(
        labels=len(predictor.labels),
        longest_noisy_text=schemas.LONGEST_NOISY_TEXT,
        noises={name: REGISTRY[name].summary for name in typing.get_args(schemas.PageNoise)},
    )
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    policy = (
        f"default-src 'none'; script-src 'sha256-{digest}'; "
        "style-src 'unsafe-inline'; img-src data:; connect-src 'self'"
    )
    return document, {"Content-Security-Policy": policy}
