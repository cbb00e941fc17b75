import shutil
from html.parser import HTMLParser

import pytest

from robust_repr import audit
from robust_repr.auditing.markup import marked, tag

SCRIPT = "<script>document.title='ran'</script>"
IMAGE = '"><img src="missing.png">'
TEXTS = [f"{word} {IMAGE} {SCRIPT} {i}" for i in range(30) for word in ("good", "poor")]
TEXTS[0] = f"good {'w' * 300}"


def model(texts):
    return [SCRIPT if "good" in text.split() else "plain" for text in texts]


@pytest.fixture(scope="module")
def report():
    models = {IMAGE: model, "steady": lambda texts: ["plain"] * len(texts)}
    noises = ["case", "invisible", "distract"]
    return audit(models, TEXTS, model(TEXTS), noises=noises, attacks=["worst_typo"])


@pytest.mark.parametrize(
    ("before", "after", "old", "new"),
    [
        ("a good film", "a god film", "a go<del>o</del>d film", "a god film"),
        ("a good film", "a xqzxq film", "a <del>good</del> film", "a <ins>xqzxq</ins> film"),
        ("a good film", "a goodfilm", "a good<del> </del>film", "a goodfilm"),
        ("good", "go\u200bod", "good", "go<ins>‹U+200B›</ins>od"),
        ("\u202e<b> good", "\u202e<b> goods", "‹U+202E›&lt;b&gt; good", None),
    ],
)
def test_changed_characters_are_marked(before, after, old, new):
    shown = [tag("p", side)[3:-4] for side in marked(before, after)]
    assert shown == [old, new or f"{old}<ins>s</ins>"]


def test_a_long_text_is_cut_round_its_change():
    text = " ".join(f"word{i}" for i in range(5000))
    old, new = (tag("p", side) for side in marked(text, text.replace("word3000", "wrd3000")))
    assert "w<del>o</del>rd3000" in old
    assert "<ins>" not in new
    assert len(old) < 700


def test_users_text_never_becomes_markup(report):
    tags, text = set(), []
    parser = HTMLParser()
    parser.handle_starttag = lambda name, _: tags.add(name)
    parser.handle_data = text.append
    parser.feed(report._repr_html_())
    assert not tags & {"script", "img"}
    assert {SCRIPT, IMAGE} <= set(text)


def test_the_summary_puts_the_worst_first_and_claims_only_clear_losses(report):
    lines = str(report).splitlines()
    assert lines[1].endswith("typos chosen by an attacker, accuracy falls from 100.0% to 50.0%.")
    after = lines[lines.index("steady: 50.0% accurate on 60 clean texts") + 1]
    assert after == "  No loss is larger than the sampling error."


@pytest.mark.slow
@pytest.mark.parametrize("width", [1280, 360])
def test_the_page_in_a_browser(report, tmp_path, width):
    sync_api = pytest.importorskip("playwright.sync_api")
    if not shutil.which("chromium"):
        pytest.skip("needs chromium on PATH")
    report.save(tmp_path)
    address, requests, complaints = (tmp_path / "report.html").as_uri(), [], []
    with sync_api.sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        # With the page's own policy off, only its escaping keeps it quiet.
        page = browser.new_page(viewport={"width": width, "height": 800}, bypass_csp=True)
        page.on("request", lambda request: requests.append(request.url))
        page.on("console", lambda message: complaints.append(message.text))
        page.goto(address)
        assert page.locator("svg:visible").count() == 4
        assert page.locator("svg polygon").count() == 8
        assert page.locator(".weaknesses li b").first.inner_text() == "Typo attack"
        assert page.locator(".example .label").first.inner_text() == SCRIPT
        assert IMAGE in page.locator(".example p").first.inner_text()

        hidden = page.locator("details", has_text="Invisible characters")
        assert not hidden.locator("ins").first.is_visible()
        hidden.locator("summary").click()
        assert hidden.locator("ins").first.inner_text().startswith("‹U+")
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        assert page.title() == "Robustness audit"
    assert (requests, complaints) == ([address], [])
