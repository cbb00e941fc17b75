"""Reading a request's JSON within a limit on its size, or refusing it with the cause."""

from typing import Any, TypeVar

from fastapi import HTTPException, Request
from pydantic import BaseModel, ValidationError
from starlette.requests import ClientDisconnect

from robust_repr.serving.schemas import Refusal

Body = TypeVar("Body", bound=BaseModel)


def described(schema: type[BaseModel]) -> dict[str, Any]:
    """The keywords that tell OpenAPI of a route that calls `read_body` with this schema."""
    content = {"application/json": {"schema": schema.model_json_schema()}}
    return {
        "openapi_extra": {"requestBody": {"required": True, "content": content}},
        "responses": {
            413: {"model": Refusal, "description": "Past a limit of the server"},
            422: {"model": Refusal, "description": "Not the JSON that is described here"},
        },
    }


async def read_body(request: Request, schema: type[Body], max_bytes: int, example: str) -> Body:
    """The request's body, whatever its content type says. `example` is shown with a refusal."""
    content = await _content(request, max_bytes)
    try:
        return schema.model_validate_json(content)
    except ValidationError as error:
        first = error.errors(include_input=False)[0]
        place = ".".join(map(str, first["loc"]))[:80] or "The body"
        raise HTTPException(422, f"{place}: {first['msg']}. Send JSON like {example}") from error


async def _content(request: Request, max_bytes: int) -> bytearray:
    advice = "Send less at a time, or raise the server's --max_bytes."
    too_large = HTTPException(413, f"The body is over the limit of {max_bytes:,} bytes. {advice}")
    declared = request.headers.get("content-length", "")
    if declared.isdecimal() and int(declared) > max_bytes:
        raise too_large
    content = bytearray()
    try:
        async for chunk in request.stream():
            content += chunk
            if len(content) > max_bytes:
                raise too_large
    except ClientDisconnect as error:
        raise HTTPException(400, "The connection closed before the body ended.") from error
    return content
