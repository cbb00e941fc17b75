"""The routes of the server."""

from typing import Any

from fastapi import FastAPI, HTTPException, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import HTMLResponse, JSONResponse

from robust_repr._core.version import __version__
from robust_repr.inference.explanations import explain
from robust_repr.inference.predictor import Predictor
from robust_repr.noise import apply_noise
from robust_repr.serving import page, schemas
from robust_repr.serving.bodies import described, read_body
from robust_repr.serving.limits import Limits

_NOISE_LEVEL = 0.3
_NOISE_TRIES = 20


def create_app(predictor: Predictor, limits: Limits) -> FastAPI:
    """An ASGI application. Predictions run on a pool of threads, so a slow one holds up no other.

    Args:
        predictor: The model to serve.
        limits: How much a request may ask.

    Returns:
        The application, with `/predict`, `/noise`, `/health`, `/openapi.json` and a page at `/`.
    """
    # FastAPI's own pages of documentation would fetch their scripts from elsewhere.
    app = FastAPI(title="robust_repr", version=__version__, docs_url=None, redoc_url=None)
    app.description = (
        f"A request may have {limits.max_bytes:,} bytes and {limits.max_texts:,} texts, or "
        f"{limits.max_explained:,} characters if it asks for explanations."
    )
    document = page.document(predictor)

    @app.post(
        "/predict", response_model=schemas.PredictResponse, **described(schemas.PredictRequest)
    )
    async def predict(request: Request) -> Response:
        """Label texts."""
        example = '{"texts": ["one text", "another"]}'
        body = await read_body(request, schemas.PredictRequest, limits.max_bytes, example)
        _check_size(body, limits)
        return await run_in_threadpool(_predicted, predictor, body)

    @app.post("/noise", **described(schemas.NoiseRequest))
    async def noise(request: Request) -> schemas.NoiseResponse:
        """Damage a text, as the page's button does."""
        example = '{"text": "one text", "noise": "typo", "seed": 0}'
        body = await read_body(request, schemas.NoiseRequest, limits.max_bytes, example)
        return schemas.NoiseResponse(text=await run_in_threadpool(_noisy, body))

    @app.get("/health")
    async def health() -> schemas.Health:
        """Answers once the model is loaded."""
        return schemas.Health(status="ok")

    @app.get("/", include_in_schema=False)
    async def home() -> HTMLResponse:
        return HTMLResponse(document, headers=page.headers())

    return app


def _check_size(body: schemas.PredictRequest, limits: Limits) -> None:
    if len(body.texts) > limits.max_texts:
        raise HTTPException(
            413,
            f"{len(body.texts):,} texts are over the limit of {limits.max_texts:,}. "
            "Send fewer at a time, or raise the server's --max_texts.",
        )
    if body.explain and (size := sum(map(len, body.texts))) > limits.max_explained:
        raise HTTPException(
            413,
            f"{size:,} characters are over the limit of {limits.max_explained:,} for explanations. "
            "Send less at a time, or raise the server's --max_explained.",
        )


def _predicted(predictor: Predictor, body: schemas.PredictRequest) -> JSONResponse:
    threshold = predictor.policy(body.precision)
    predictions = predictor.predictions(body.texts, predictor.predict_proba(body.texts), threshold)
    pairs = zip(predictions.answers(), predictions.confidences(), strict=True)
    rows: list[dict[str, Any]] = [{"label": label, "confidence": value} for label, value in pairs]
    if body.top_k:
        columns, values = predictions.ranked(min(body.top_k, len(predictor.labels)))
        for row, *ranked in zip(rows, columns.tolist(), values.tolist(), strict=True):
            row["suggestions"] = [
                {"label": predictor.labels[column], "confidence": value}
                for column, value in zip(*ranked, strict=True)
            ]
    if body.explain:
        for row, text in zip(rows, body.texts, strict=True):
            found = explain(predictor, text)
            row["explanation"] = {"label": found.label, "words": [w._asdict() for w in found.words]}
    warning = {"warning": threshold.caveat} if threshold.caveat else {}
    return JSONResponse({"predictions": rows, **warning})


def _noisy(body: schemas.NoiseRequest) -> str:
    """The first draw that changes the text, since a short one often escapes."""
    seeds = range(body.seed * _NOISE_TRIES, (body.seed + 1) * _NOISE_TRIES)
    draws = (apply_noise(body.noise, [body.text], _NOISE_LEVEL, seed)[0] for seed in seeds)
    return next((draw for draw in draws if draw != body.text), body.text)
