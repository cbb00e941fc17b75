"""The portable model in Python, Node.js and Chromium, and the page of `examples/`."""

import dataclasses
import shutil
import sys
from pathlib import Path

import pandas as pd
import pytest

from experiments.portable import agreement
from robust_repr.data.corpora import SAMPLE
from robust_repr.inference.model_file import load_predictor
from robust_repr.noise import apply_noise

pytestmark = pytest.mark.slow
MODEL = Path(__file__).parents[1] / "releases/0.3.0/robust_cnn.keras"
AWKWARD = [
    *("Don’t GOOOO, u dont ❤️👎🏽 it :( <br/> &amp; caf\u0065\u0301…", "ΣΟΦΟΣ İyi Straße ＧＯＯＤ"),
    *(
        "太糟糕了 great 🇫🇷",
        "gr\u200beat\u00a0food\u0085bad\ufeff",
        "x" * 101 + " good",
        "__proto__ $&",
    ),
    *("constructor [PAD] ##s", "u-turn u.s. r u ok", "C++ was so  so", "كِتاب नमस्ते"),
]


@pytest.fixture(scope="module")
def examples(tmp_path_factory):
    if not shutil.which("npm"):
        pytest.skip("needs node and npm on PATH")
    folder = tmp_path_factory.mktemp("portable") / "examples"
    full = load_predictor(MODEL)
    tokenizer = full.tokenizer.with_spellings({"c++": "great $& food", "so so": "bad", "糟": "bad"})
    with pytest.MonkeyPatch.context() as patch:
        with_rules = dataclasses.replace(full, tokenizer=tokenizer)
        patch.setattr("robust_repr.cli.options.load_model", lambda _: with_rules)
        patch.setattr("robust_repr.inference.portable.folder._MOST_MISSPELLINGS", 5000)
        agreement.install_examples(MODEL, folder)
    return folder


def test_python_node_and_chromium_agree(examples, browser):
    clean = pd.read_csv(SAMPLE).text.tolist()
    noises = "typo", "case", "lookalike", "invisible"
    texts = [*AWKWARD, *clean, *(t for noise in noises for t in apply_noise(noise, clean, 0.3))]
    answers = agreement.answers_everywhere(texts, examples, Path(sys.executable), browser)
    found = agreement.compared(answers)
    assert found.same.tolist() == [len(texts)] * 3 and found.difference.max() < 1e-5
    assert len({label for label, _ in answers["Chromium"]}) > 1


def test_the_page_labels_text_as_it_is_typed_and_asks_no_other_host(examples, browser):
    from playwright.sync_api import expect

    requested = []
    with agreement.served(examples) as address, browser.new_page() as page:
        page.set_viewport_size({"width": 390, "height": 700})
        page.on("request", lambda request: requested.append(request.url))
        page.goto(address)
        for text in ("great food, lovely staff", "terrible service <b>and</b> a dirty room"):
            page.get_by_role("textbox").fill(text)
            [label] = load_predictor(MODEL).predict([text])
            expect(page.get_by_role("status")).to_have_text(f"Answer: {label}")
        assert page.evaluate("document.documentElement.scrollWidth") <= 390
        page.get_by_role("textbox").fill("")
        expect(page.get_by_role("listitem")).to_have_count(0)
        page.route("**/model/*", lambda route: route.fulfill(status=404))
        page.reload()
        expect(page.get_by_role("status")).to_contain_text("--format=portable", timeout=30_000)
    assert requested and all(url.startswith(address) for url in requested)
