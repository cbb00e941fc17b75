"""The schemas of requests and responses, which validate the requests and describe the API."""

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
    explain: bool = Field(False, description="Add each word's weight for the likeliest label.")


class Suggestion(BaseModel):
    label: Label
    confidence: float


class WeightedWord(BaseModel):
    word: str
    read_as: str
    start: int = Field(description="The word's offset in the text, in Unicode code points.")
    end: int
    weight: float = Field(description="How far the label's log-odds fall without the word.")
    skipped: bool = Field(description="Whether sentence selection left the word out.")


class Explanation(BaseModel):
    label: Label
    words: list[WeightedWord]
    unknown: list[int] = Field(
        description="Indexes into `words` of the words that the model does not know."
    )


class Prediction(BaseModel):
    label: Label | list[Label] | None = Field(
        description="Null for a doubtful, unreadable or off-topic text. A list if multi-label."
    )
    confidence: float | list[float] = Field(description="From 0 to 1; a list for a list of labels.")
    rule: str | None = Field(None, description="The text of the rule that gave the label, if any.")
    levels: dict[str, str | None] | None = Field(
        None, description="For labels with several levels, the answer at each level."
    )
    suggestions: list[Suggestion] | None = None
    explanation: Explanation | None = None


class PredictResponse(BaseModel):
    predictions: list[Prediction]
    warning: str | None = Field(None, description="Why the precision or recall may be missed.")
    note: str | None = Field(None, description="The precision to expect at the given recall.")


class NoiseRequest(_Body):
    text: str = Field(max_length=LONGEST_NOISY_TEXT)
    noise: PageNoise = "typo"
    level: float = Field(0.3, gt=0, le=1, description="The share of words to change.")
    seed: int = Field(0, ge=0, lt=2**31)


class NoiseResponse(BaseModel):
    text: str


class Health(BaseModel):
    status: Literal["ok"]
    drift: str | None = Field(
        None, description="Present if recent texts differ from the training texts."
    )


class Refusal(BaseModel):
    detail: str = Field(description="What was wrong, and how to fix it.")


def described(schema: type[BaseModel]) -> dict[str, Any]:
    """Return FastAPI's route options that document a request body which the route parses itself."""
    content = {"application/json": {"schema": schema.model_json_schema()}}
    causes = {
        408: "The body did not arrive in time",
        413: "The request is over one of the server's limits",
        422: "The body does not match the schema",
        503: "The server is stopping, or has too many large requests waiting",
    }
    return {
        "openapi_extra": {"requestBody": {"required": True, "content": content}},
        "responses": {code: {"model": Refusal, "description": why} for code, why in causes.items()},
    }
