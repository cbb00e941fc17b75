import numpy as np
import pandas as pd
import pytest

from experiments.common import corpus


@pytest.fixture
def nltk_data(tmp_path):
    """NLTK's layout and markup around made-up text."""
    rng = np.random.default_rng(0)
    words = ["the", "film", "phone", "is", "was", "good", "bad", "very", "not", "great", "poor"]
    lines = "\n".join(" ".join(rng.choice(words, 9)) for _ in range(300))
    files = {
        "brown/ca01": "\tThe/at 1/2/cd cup/nn ./.\n",
        "reuters/test/1": "OIL\n  rose\n      Then it\n  fell",
        "gutenberg/a.txt": "Call me\nearly.\n\nOr late.",
        "movie_reviews/neg/cv000_1.txt": lines,
        "pros_cons/IntegratedPros.txt": "  <Pros>Light</Pros>",
    }
    for name, text in files.items():
        path = tmp_path / "nltk" / "corpora" / name
        path.parent.mkdir(parents=True)
        path.write_text(text)
    return tmp_path / "nltk"


def test_markup_and_line_wrapping_are_removed(nltk_data):
    texts = corpus.nltk_texts(nltk_data, ["brown", "reuters", "gutenberg", "pros_cons"])
    expected = "The 1/2 cup .|OIL rose|Then it fell|Call me early.|Or late.|Light"
    assert list(texts) == expected.split("|")


def test_texts_that_overlap_a_held_out_sentence_are_dropped():
    held_out = [
        "it does n't work well .",
        "so good !",
        "one two three four five six seven eight 9",
        "",
    ]
    leaks = [
        "Sadly, it doesn’t work well at all",
        "So good",
        "0 two three four five six seven eight 9",
    ]
    fair = ["it doesn't work", "not so good", "one two three four five six seven"]
    assert list(corpus.without(leaks + fair, held_out)) == fair


@pytest.mark.slow
def test_speed_script(nltk_data, tmp_path):
    from experiments.vectors import speed

    speed.main(["--quick", f"--nltk_data={nltk_data}", f"--output_dir={tmp_path}"])
    results = pd.read_csv(tmp_path / "vectors_speed.csv")
    assert list(results["who"]) == ["ours", "gensim", "ours", "ours"]
    assert results["words"].nunique() == 1
    assert (results["training_seconds"] < results["seconds"]).all()
    assert results["trained_tokens"].min() > 0


@pytest.mark.slow
def test_compare_script(nltk_data, corpora, sweeps_in_process, tmp_path, capsys):
    from experiments.vectors import compare

    flags = ["--quick", "--workers=1", f"--nltk_data={nltk_data}", f"--output_dir={tmp_path}"]
    compare.main(flags)
    results = pd.read_csv(tmp_path / "vectors_compare.csv")
    assert set(results.groupby(["dataset", "vectors", "noise", "alpha"]).size()) == {2}
    assert "| SST | self-trained | 2 |" in capsys.readouterr().out
