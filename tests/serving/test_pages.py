"""The server's page and the two reports, in Chromium."""

import dataclasses
import re

import pandas as pd
import pytest

from robust_repr.cli.main import main
from robust_repr.data.corpora import SAMPLE
from robust_repr.inference.abstention import PrecisionCurve
from robust_repr.inference.levels import Levels
from robust_repr.inference.model_file import load_predictor
from robust_repr.inference.tasks import SingleLabel
from tests.auditing.test_audit_our_models import STORED, selecting
from tests.auditing.test_audit_report import BROKEN_WORDS

pytestmark = pytest.mark.slow
both_widths = pytest.mark.parametrize("width", [1280, 390])


def opened(browser, address, width=1280, **options):
    """The page, with the lists that collect its requests and its complaints."""
    requests, complaints = [], []
    page = browser.new_page(viewport={"width": width, "height": 800}, **options)
    page.on("request", lambda request: requests.append(request.url))
    page.on("console", lambda message: complaints.append(message.text))
    page.on("pageerror", lambda error: complaints.append(error.message))
    page.goto(address)
    return page, requests, complaints


@pytest.fixture
def expect():
    return pytest.importorskip("playwright.sync_api").expect


def classify(page, text):
    page.locator("#text").fill(text)
    page.keyboard.press("Enter")


@both_widths
def test_the_servers_page_works_from_the_keyboard(browser, address, script, width, expect):
    page, requests, complaints = opened(browser, address, width)
    expect(page.locator("#text")).to_be_focused()
    text = f"😊 terrbile and rude service {script} <img src=x>"
    page.keyboard.insert_text(text)
    page.keyboard.press("Enter")
    expect(page.locator("#before .answer")).to_have_text(script)
    assert page.locator("#before .words").inner_text() == text
    assert page.locator("#before .words mark").nth(1).inner_text() == "terrbile"
    assert "terrible" in page.locator("#before .reading ins").all_inner_texts()

    for key in ("Tab", "Tab", "Enter"):  # Past Classify, to Add noise.
        page.keyboard.press(key)
    expect(page.locator("#verdict")).to_be_visible()
    assert page.locator("#after .words").inner_text() != text
    assert (
        page.locator("#before .words").inner_text() == page.locator("#text").input_value() == text
    )
    before, after = (page.locator(side).bounding_box() for side in ("#before", "#after"))
    assert (before["y"] == after["y"]) == (width > 700)

    for key in ("Tab", "Tab", "Tab", "End"):  # Past the noise and its level, to 99% precision.
        page.keyboard.press(key)
    expect(page.locator("#note")).to_contain_text("promise 99% precision")
    assert page.locator("main script, main img").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert (page.title(), complaints) == ("Try the model", [])
    assert all(request.startswith(f"{address}/") for request in requests)


def add_noise(page, text, noise, level="1.0"):
    page.locator("#text").fill(text)
    page.select_option("#noise", noise)
    page.select_option("#level", level)
    page.click("#add-noise")


def answer_with(page, *answers):
    """Replaces the model by one that gives each (label, likeliest, confidence) in turn."""
    waiting = list(answers)

    def fulfil(route):
        label, likeliest, confidence = waiting.pop(0)
        row = {"label": label, "confidence": confidence}
        row["suggestions"] = [{"label": likeliest, "confidence": confidence}]
        route.fulfill(json={"predictions": [row]})

    page.route("**/predict", fulfil)


def test_unchanged_text_unknown_words_and_a_long_paste(browser, address, expect):
    page, _, _ = opened(browser, address)
    add_noise(page, "!", "leet")
    expect(page.locator("#verdict")).to_contain_text("changed nothing")
    classify(page, "xkcvb qwrtzp")
    expect(page.locator("#before .confidence")).to_contain_text("knows none of these words")
    assert page.locator("#before .unknown").all_inner_texts() == ["xkcvb", "qwrtzp"]
    classify(page, "lovely " * 2000)
    expect(page.locator("#before .answer")).to_have_text("positive")
    expect(page.locator("#before .unknown-words")).to_contain_text("too long to explain")
    page.click("#add-noise")
    expect(page.locator("#note")).to_contain_text(
        "at most 10,000 characters, and this text has 14,"
    )


def test_the_answer_holds_when_stretched_words_are_corrected(browser, address, expect):
    page, _, _ = opened(browser, address)
    for _ in range(3):  # Each click draws other vowels.
        add_noise(page, "good food", "stretch")
        expect(page.locator("#verdict")).to_have_text("The answer held.")
        assert page.locator("#after .reading ins").all_inner_texts() == ["good", "food"]
        assert page.locator("#after .unknown").count() == 0


@pytest.mark.parametrize(
    ("before", "after", "verdict", "has_changed"),
    [
        (("a", "a", 0.4), ("b", "b", 0.3), "changed the answer from “a” to “b”", True),
        (("a", "a", 0.9), ("a", "a", 0.3), "The answer held", False),
        ((None, "a", 0.4), (None, "b", 0.3), "changed the likeliest label from “a” to “b”", True),
        ((None, "a", 0.4), (None, "a", 0.3), "answers neither", False),
        (("a", "a", 0.9), (None, "a", 0.3), "answers only without the noise", True),
        ((["a"], "a", 0.9), ([], "a", 0.3), "from “a” to “No label fits”", True),
    ],
)
def test_labels_are_compared_at_any_confidence(
    browser, address, expect, before, after, verdict, has_changed
):
    page, _, _ = opened(browser, address)
    answer_with(page, before, after)
    add_noise(page, "some words", "mask")
    expect(page.locator("#verdict")).to_contain_text(verdict)
    assert page.locator("#verdict.changed").count() == has_changed
    page.close()


def test_a_changed_control_updates_the_comparison_which_names_its_noise(browser, address, expect):
    page, _, _ = opened(browser, address)
    add_noise(page, "lovely staff and wonderful rooms", "typo")
    title, words = page.locator("#applied"), page.locator("#after .words")
    expect(title).to_have_text("Noise: keyboard typos, in 100% of words.")
    noisy = words.inner_text()
    page.select_option("#precision", "99")
    expect(page.locator("#note")).to_contain_text("99% precision")
    assert words.is_visible() and words.inner_text() == noisy
    page.select_option("#noise", "leet")
    expect(words).to_have_text("l0v3ly 5t4ff and w0nd3rful r00m5")
    page.select_option("#level", "0.5")
    expect(title).to_have_text("Noise: digits for letters, in 50% of words.")


def test_skipped_words_a_rule_and_an_upper_level_are_shown(browser, address, expect):
    from robust_repr.serving import Limits, app, schemas

    model = selecting(load_predictor(STORED / "robust_cnn.keras"))

    def fulfil(route):
        body = schemas.PredictRequest.model_validate_json(route.request.post_data)
        answer = app._Service(model, Limits()).predicted(body)
        schemas.PredictResponse.model_validate(answer)
        route.fulfill(json=answer)

    page, _, complaints = opened(browser, address)
    page.route("**/predict", fulfil)
    classify(page, "bad food\n> zorblat xkcvb")
    expect(page.locator("#before .words .skipped")).to_have_text([">", "zorblat", "xkcvb"])
    expect(page.locator("#before .skipping")).to_be_visible()
    assert page.locator("#before .reading").inner_text().split() == ["bad", "food"]
    assert "rule" not in page.locator("#before .confidence").inner_text()

    classify(page, "bad ZORBLAT")
    expect(page.locator("#before .confidence")).to_contain_text("The rule “zorblat” gave")
    expect(page.locator("#before .answer")).to_have_text("positive")
    expect(page.locator("#before .skipping")).to_be_hidden()

    # The upper level is certain, because both labels are under it.
    task, sure = (
        SingleLabel(["IT > Laptop", "IT > Phone"]),
        PrecisionCurve((0.9,), (999,), (999,), 999),
    )
    model = dataclasses.replace(
        model.edited([]), task=task, levels=Levels(("team", "topic"), (sure,))
    )
    page.select_option("#precision", "99")
    classify(page, "bad food")
    expect(page.locator("#before .answer")).to_have_text("IT > not sure")
    assert not complaints


def test_long_labels_wrap_only_at_underscores_on_a_phone(browser, address, expect):
    page, _, _ = opened(browser, address, 390)
    labels = "balance_not_updated_after_international_transfer", "unrecognised_withdrawal_surcharge"
    answer_with(page, *((label, label, 0.9) for label in labels))
    add_noise(page, "some words", "mask")
    expect(page.locator("#after .answer")).to_have_text(labels[1])
    assert page.evaluate(BROKEN_WORDS, ".answer, .suggestion span, #verdict") == []
    assert page.evaluate("document.documentElement.scrollWidth") <= 390


def test_a_slow_server_and_a_failing_one(browser, address, expect):
    page, _, _ = opened(browser, address)
    classify(page, "lovely")
    expect(page.locator("#result")).to_be_visible()
    held = []
    page.route("**/predict", lambda route: held.append(route))
    classify(page, "awful")
    expect(page.locator("#waiting")).to_be_visible()
    expect(page.locator("#result")).to_be_hidden()
    page.keyboard.type(" and then")
    held[0].continue_()
    page.wait_for_timeout(300)
    assert page.locator("#text").input_value() == "awful and then"
    expect(page.locator("#result")).to_be_hidden()

    page.route("**/predict", lambda route: route.fulfill(status=502, body="<h1>Bad gateway</h1>"))
    classify(page, "lovely")
    expect(page.locator("#note")).to_contain_text("The server failed (status 502)")
    page.route("**/predict", lambda route: route.abort())
    classify(page, "lovely")
    expect(page.locator("#note")).to_contain_text("does not answer")
    expect(page.locator("#waiting")).to_be_hidden()


@pytest.fixture(scope="module", params=["single-label", "multi-label", "off-topic"])
def reports(request, tmp_path_factory):
    """The folder of a run with its audit."""
    folder, rows = tmp_path_factory.mktemp(request.param), pd.read_csv(SAMPLE)
    flags = "--vectors=none --recipe=paper --dimension=16 --filters=8 --learning_rate=0.02".split()  # noqa: SIM905
    if request.param == "multi-label":
        rows["label"] = [[y, *["long"] * (len(x) > 50)] for x, y in rows.to_numpy()]
    if request.param == "off-topic":
        rows.loc[::5, "label"], rows.loc[::5, "text"] = "other", rows.text[::5].str[::-1]
        flags.append("--off_topic=other")
    rows.to_json(data := folder / "rows.jsonl", orient="records", lines=True)
    assert main(["run", f"--data={data}", f"--output_dir={folder}", *flags]) == 0
    given = f"--model={folder}", f"--data={folder}/test_part.csv", f"--output_dir={folder}"
    assert main(["audit", *given, "--noise=typo,case", "--alpha=0.3,1", "--attack=worst_typo"]) == 0
    return folder


@both_widths
def test_both_reports_open_with_a_verdict_and_explain_their_terms(browser, reports, width):
    terms = {
        "report.html": {"Accuracy", "macro-F1", "Precision", "epoch"},
        "audit/report.html": {"noise", "α", "attack", "95% interval"},
    }
    for file, expected in terms.items():
        page, _, complaints = opened(browser, (reports / file).as_uri(), width)
        verdict = page.locator(".verdict")
        assert verdict.bounding_box()["y"] < 400 and "the model" in verdict.inner_text().lower()
        assert expected <= set(page.locator("dfn").all_inner_texts())
        assert page.evaluate("document.documentElement.scrollWidth") <= width and not complaints

    assert "test_part.csv" in page.locator("header").inner_text()
    worst = page.locator(".weaknesses article").first
    assert worst.locator(".example").first.bounding_box()["y"] < 2 * 800
    named = re.search("of '(.*?)'", worst.inner_text())
    for example in worst.locator(".example").all() if named else ():
        assert named[1] in " ".join(example.locator(".label").all_inner_texts())
    assert re.search("--readings|--recipe=hardened", worst.locator(".remedy").inner_text())
    assert page.locator(".flat svg").count() == 1 and not page.locator(".flat svg").is_visible()


@both_widths
def test_a_runs_report(browser, run, script, width):
    address = (run / "report.html").as_uri()
    # With the page's own policy off, only its escaping keeps it quiet.
    page, requests, complaints = opened(browser, address, width, bypass_csp=True)
    scores = page.locator(".baselines td:first-of-type").all_inner_texts()
    assert scores == [f"{value:.1f}" for value in pd.read_csv(run / "baselines.csv").accuracy]
    for section, charts in (("precision", 1), ("calibration", 1), ("learning", 2)):
        assert page.locator(f".{section} svg:visible").count() == charts
    tables = page.locator(".scroll")
    assert tables.evaluate_all("all => all.every(each => each.scrollWidth <= each.clientWidth)")
    assert script in page.locator("summary .label").all_inner_texts()

    mistake = page.locator(".mistake p").first
    assert mistake.inner_text().endswith('"><img src="missing.png">')
    for key in ("Tab", "Tab", "Tab", "Enter"):  # Past the two tables, to close the first pair.
        page.keyboard.press(key)
    assert not mistake.is_visible()
    assert page.locator("script, img").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert (page.title(), requests, complaints) == ("Training report", [address], [])
