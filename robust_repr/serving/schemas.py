"""The bodies of requests and responses. They check the former, and describe both in OpenAPI."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

Label = str | int | float | bool
LONGEST_NOISY_TEXT = 10_000  # The most characters that `/noise` accepts.

# The noises on the page's menu. None needs a download.
PageNoise = Literal[
    "typo", "stretch", "leet", "spaced", "lookalike", "join", "split", "delete", "mask"
]


class _Body(BaseModel):
    model_config = ConfigDict(strict=True, extra="forbid", allow_inf_nan=False)


class PredictRequest(_Body):
    texts: list[str] = Field(description="The texts to label.", fail_fast=True)
    top_k: Annotated[int, Field(ge=1)] | None = Field(
        None, description="Add this many likeliest labels to each prediction, as suggestions."
    )
    precision: Annotated[float, Field(gt=1, lt=100)] | None = Field(
        None, description="Leave doubtful texts unlabelled, so that this percentage is right."
    )
    recall: dict[str, Annotated[float, Field(gt=1, lt=100)]] | None = Field(
        None, description="For some labels, the percentage of their texts that should get them."
    )
    explain: bool = Field(False, description="Add each word's push toward the likeliest label.")


class Suggestion(BaseModel):
    label: Label
    confidence: float


class WeightedWord(BaseModel):
    word: str
    read_as: str
    start: int = Field(description="Its place in the text, in Unicode code points.")
    end: int
    weight: float = Field(description="How far the label's log-odds fall without the word.")


class Explanation(BaseModel):
    label: Label
    words: list[WeightedWord]
    unknown: list[int] = Field(description="The positions of the words that the model lacks.")


class Prediction(BaseModel):
    label: Label | list[Label] | None = Field(
        description="Null for a doubtful, unreadable or off-topic text. It may be a list."
    )
    confidence: float | list[float] = Field(description="From 0 to 1; a list for a list of labels.")
    suggestions: list[Suggestion] | None = None
    explanation: Explanation | None = None


class PredictResponse(BaseModel):
    predictions: list[Prediction]
    warning: str | None = Field(None, description="Why what was asked cannot be promised.")
    note: str | None = Field(None, description="What precision to expect at that recall.")


class NoiseRequest(_Body):
    text: str = Field(max_length=LONGEST_NOISY_TEXT)
    noise: PageNoise = "typo"
    level: float = Field(0.3, gt=0, le=1, description="The share of words to change.")
    seed: int = Field(0, ge=0, lt=2**31)


class NoiseResponse(BaseModel):
    text: str


class Health(BaseModel):
    status: Literal["ok"]
    drift: str | None = Field(None, description="Present if recent texts are unlike the model's.")


class Refusal(BaseModel):
    detail: str = Field(description="The cause, and the way out.")


def described(schema: type[BaseModel]) -> dict[str, Any]:
    """The keywords that tell OpenAPI of a route that reads a body of this schema itself."""
    content = {"application/json": {"schema": schema.model_json_schema()}}
    causes = {
        408: "The body did not arrive in time",
        413: "Past a limit of the server",
        422: "Not the JSON that is described here",
        503: "The server is stopping, or has too many large requests waiting",
    }
    return {
        "openapi_extra": {"requestBody": {"required": True, "content": content}},
        "responses": {code: {"model": Refusal, "description": why} for code, why in causes.items()},
    }
