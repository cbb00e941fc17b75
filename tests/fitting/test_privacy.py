"""Secrets in the training text reach no stored file."""

import io
import json
import re
import zipfile

import pytest

from robust_repr import TextClassifier
from robust_repr.fitting.privacy import without_secrets

GROUPS = ["5821", "7394", "6017", "9453"]
WIDE = str.maketrans({chr(code): chr(code + 0xFEE0) for code in range(0x21, 0x7F)})
SECRETS = [
    *(gap.join(GROUPS) for gap in ("\xa0", "–", " - ", "\u2009", "\n", "&nbsp;", "_", "\u200b")),
    "582 739 601".translate(WIDE),
    "٥٨٢ ٧٣٩ ٦٠١",
    "(582)\xa0–\xa0739\u200b–601",
    "5821",
    "58\u200b21",
    "𝟓𝟖𝟐𝟏",
    "zélvik.quörvix@exämple.org",
    "ze\u0301lvik.quorvix@example.org",
    "zelvik.quorvix＠example.org",
    "zelvik.quorvix@example.org".translate(WIDE),
    "zelvik.quorvix\u200b@example.org",
    "zelvik.quorvix&#64;example.org",
    "zelvik.quorvix [at] example.org",
    "zÃ©lvik.quorvix@example.org",
    "зелвик@пример.рф",
    "泽尔维克@例子.中国",
    "@zélvik",
    "sk_live_zelvik58kd21".translate(WIDE),
]


@pytest.mark.parametrize("secret", SECRETS)
def test_no_part_of_a_secret_is_left(secret):
    assert without_secrets(f"use {secret} today").split() == ["use", "today"]


@pytest.mark.parametrize(
    "text",
    ["Wait… 3 of 250 cafés ﬁt, 10/10 😀", "明天7点叫醒我。", "это 2½ раза", "meet me at home.ok"],
)
def test_other_text_stays_as_it_was_written(text):
    assert without_secrets(text) == text


def test_words_beside_an_address_stay_in_a_script_without_spaces():
    assert without_secrets("请联系zelvik@example.org谢谢").split() == ["请联系", "谢谢"]


def strings_in(archive):
    """Every string in the JSON and text files of a zip archive, and of archives within it."""

    def walk(value):
        if isinstance(value, dict):
            value = [*value, *value.values()]
        if isinstance(value, list):
            return [string for each in value for string in walk(each)]
        return [value] if isinstance(value, str) else []

    with zipfile.ZipFile(archive) as opened:
        for name in opened.namelist():
            content = opened.read(name)
            if name.endswith(".json"):
                yield from walk(json.loads(content))
            elif name.endswith((".md", ".txt", "METADATA")):
                yield content.decode()
            elif content.startswith(b"PK"):
                yield from strings_in(io.BytesIO(content))


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::robust_repr.errors.InputWarning")
@pytest.mark.parametrize("recipe", ["robust", "paper"])
def test_the_model_file_its_drift_profile_and_its_wheel_hold_no_secret(tmp_path, cli, recipe):
    frames = {
        "{} was charged twice by paymo": "bill",
        "why did paymo bill me on {} again": "bill",
        "please close the paymo account of {}": "close",
        "I am leaving so delete {} from paymo now": "close",
    }
    texts = [frame.format(secret) for secret in SECRETS for frame in frames]
    model = TextClassifier(recipe=recipe, vectors="none", teacher="none", epochs=1, filters=4)
    model.fit(texts, [*frames.values()] * len(SECRETS)).save(path := tmp_path / "model.keras")
    assert (
        cli(
            "export",
            f"--model={path}",
            "--format=package",
            "--name=router",
            f"--output={tmp_path}/w",
        )[0]
        == 0
    )
    [wheel] = tmp_path.rglob("*.whl")
    for archive in (path, wheel):
        stored = " ".join(strings_in(archive)).lower()
        assert "paymo" in stored
        parts = rf"\b(?:{'|'.join(GROUPS)}|５８２|٥٨٢|зелвик)\b|z\w+lvik|qu\wrvix"
        assert re.findall(parts, stored) == []
