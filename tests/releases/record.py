"""Records what a release does, for the tests in this folder to hold later versions to.

    PYTHONPATH=. python tests/releases/record.py

It writes a folder named after the release's version: tiny stored files of every kind, their
probabilities, and the release's signatures, flags and noises. Needs the extras.
"""

import contextlib
import inspect
import json
import math
import pkgutil
import re
import shutil
import tempfile
from collections import Counter
from pathlib import Path
from unittest import mock

import numpy as np
import program

import robust_repr
from robust_repr.data.tokens import tokenize
from robust_repr.fitting import languages
from tests import checkpoints

HERE = Path(__file__).resolve().parent
AWKWARD_TEXTS = [
    *("", " \t\n", "?!", "xqzxq", "The battery is excellent.", "a dull, DISAPPOINTING film"),
    *("a terible, disapointing phone", "excelent servcie", "wonder ful", "verygood", "baaaad"),
    *("it wasn't good", "it wasnt good", "don’t buy it", "not able to", "unimpressive", "gr8"),
    *("terrib1e", "b a d", "ｔｅｒｒｉｂｌｅ", "gr\u0435\u0430t", "ba\u200bd", "wonder\u00adful"),
    *("café déçu", "cafe\u0301", "İyi STRASSE", "这个产品很好", "शानदार", "جَمِيل", "😊 you 👍🏽"),
    *("http://a.example/b?c=1 @you #great", "3.5 stars, 24/7", "\ud800 good \x00", "good " * 300),
    "Hi all,\n\nThe screen is awful.\n\nBest wishes,\nAnn\n\nOn Monday, Bo wrote:\n> I love it",
]
NAMES = {
    "robust_repr": """RobustRegularizer LazyAdam build_cnn audit TextClassifier TextClassifier.fit
        TextClassifier.predict TextClassifier.predict_proba TextClassifier.save
        TextClassifier.load TextClassifier.read TextClassifier.explain suggest""",
    "robust_repr.runtime": "configure",
    "robust_repr.training.penalties": "adversarial worst_case",
    "robust_repr.training.regularizer": "RobustRegularizer",
    "robust_repr.noise": "apply_noise misspelling_from",
    "robust_repr.data.corpora": "load_splits",
    "robust_repr.data.tokens": "tokenize",
    "robust_repr.evaluation.statistics": "select summarise",
    "robust_repr.evaluation.sweep": "Run grid sweep",
    "robust_repr.vectors": "load_vectors",
    "robust_repr.vectors.corpus": "stream_corpus",
    "robust_repr.vectors.settings": "SkipGramSettings",
    "robust_repr.vectors.explore": "nearest parse_terms unit_vectors",
    "robust_repr.vectors.plotting": "plot_words",
    "robust_repr.vectors.skipgram": """train_skipgram save_word2vec keep_probabilities
        negative_probabilities""",
}
NOISES_WITH_LISTS = ("synonym", "misspelling")
COMMANDS = [
    *("run", "sweep", "predict", "export", "audit", "augment", "explain", "suspects", "serve"),
    *("suggest", "edit", "compile"),
    *(f"vectors {name}" for name in ("train", "neighbours", "analogy", "plot", "evaluate")),
]


def interface():
    references = [f"{module}:{name}" for module, names in NAMES.items() for name in names.split()]
    signatures = {}
    for reference in references:
        parameters = inspect.signature(pkgutil.resolve_name(reference)).parameters.values()
        signatures[reference] = {each.name: each.kind.name for each in parameters}
    helps = {name: program.command(f"{name} --help") for name in COMMANDS}
    pattern = re.compile(r"^  --(?:\[no\])?(\w+)$", re.MULTILINE)
    flags = {name: sorted(set(pattern.findall(text))) for name, text in helps.items()}
    assert [name for name in COMMANDS if not flags[name]] == ["compile"]
    return {"signatures": signatures, "flags": flags}


def noises():
    from robust_repr.noise import NOISES, apply_noise

    text = "You are going to love this wonderful little phone, because it is really great!"
    names = [name for name in NOISES if name not in NOISES_WITH_LISTS]
    noisy = {name: apply_noise(name, [text], 0.7, 1)[0] for name in names}
    return {"text": text, "alpha": 0.7, "seed": 1, "noisy": noisy}


@contextlib.contextmanager
def word_list_of(texts):
    """Keeps the stored models tiny, and free of other people's word lists."""
    counts = Counter(word for text in texts for word in tokenize(text) if word.isalpha())
    entries = [(word, math.log(counts.total() / count)) for word, count in counts.most_common()]
    with (
        mock.patch.object(languages, "_entries", lambda *_: iter(entries)),
        mock.patch.object(languages, "_rare_english_words", lambda _: {"unimpressive"}),
    ):
        languages.word_list.cache_clear()
        yield


def store_models(folder, texts, labels):
    from robust_repr import TextClassifier

    tiny = program.TINY_FLAGS
    program.command(f"run {tiny} --data=reviews.csv --alpha=0 --output_dir=run")
    program.command(f"sweep {tiny} --dataset=sample --alpha=0 --workers=1 --output_dir=sweep")
    for name in ("run", "sweep"):
        shutil.copytree(name, folder / name)
    # These vectors know words that the training texts lack.
    program.command("vectors train --data=reviews.csv --dimension=8 --min_count=1 --output=v.bin")
    models = {
        "robust_cnn": TextClassifier(**program.TINY | {"vectors": "v.bin"}),
        "paper_cnn": TextClassifier("paper", **program.TINY, lambda_=0.01),
        "bilstm": TextClassifier(**program.TINY, model="bilstm"),
        "student": TextClassifier(**program.TINY, teacher="tfidf", teacher_texts=300),
    }
    for name, model in models.items():
        model.fit(texts[::3], labels[::3]).save(folder / f"{name}.keras")
    Path("rules.csv").write_text(
        "text,read_as,label\nxqzxq,excellent,\nservcie,servcie,\nfilm,,positive\n"
    )
    ruled = folder / "rules.keras"
    program.command(f"edit --model={folder / 'student.keras'} --rules=rules.csv --output={ruled}")
    tags = [
        [label, "long"][: 1 + (len(text) > 50)] for text, label in zip(texts, labels, strict=True)
    ]
    TextClassifier(**program.TINY).fit(texts, tags).save(folder / "several_labels.keras")
    Path("checkpoint").mkdir()
    checkpoints.write_checkpoint(Path("checkpoint"))
    for name in ("encoder", "transformer"):
        model = TextClassifier(model=name, pretrained="checkpoint", epochs=1)
        model.fit(*checkpoints.reviews(40)).save(folder / f"{name}.keras")
    weak = program.TINY | {"epochs": 1, "learning_rate": 1e-5, "naive_bayes": 0, "teacher": "none"}
    cascade = TextClassifier(**weak, model="cascade", pretrained="checkpoint")
    cascade.fit(*checkpoints.reviews(400)).save(folder / "cascade.keras")
    return {
        path.relative_to(folder).as_posix(): TextClassifier.load(path)
        .predict_proba(AWKWARD_TEXTS)
        .round(7)
        .tolist()
        for path in sorted(folder.rglob("*.keras"))
    }


def store_wrapper(folder):
    import keras

    x = np.random.default_rng(0).normal(size=(8, 3)).round(2)
    y = (x[:, 0] > 0).astype(int)
    hidden = keras.layers.Dense(4, "tanh", name="hidden")
    net = keras.Sequential([keras.Input((3,)), hidden, keras.layers.Dense(1, "sigmoid")])
    model = robust_repr.RobustRegularizer(net, layer="hidden", lambda_=0.1, penalty="adversarial")
    model.compile(optimizer="adam", loss="binary_crossentropy")
    model.fit(x, y, verbose=0)
    model.save(folder / "wrapper.keras")
    outputs = model.predict(x, verbose=0).tolist()
    logs = model.fit(x, y, epochs=2, shuffle=False, verbose=0).history
    return {"x": x.tolist(), "y": y.tolist(), "outputs": outputs, "further_losses": logs["loss"]}


def main():
    folder = HERE / robust_repr.__version__
    if folder.exists():
        raise SystemExit(f"{folder} exists. A release is recorded once.")
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        stored = Path(scratch, "stored")
        stored.mkdir()
        texts, labels = program.set_up()
        with word_list_of(texts):
            probabilities = store_models(stored, texts, labels)
        record = {"texts": AWKWARD_TEXTS, "probabilities": probabilities}
        ruled = robust_repr.TextClassifier.load(stored / "rules.keras")
        record["labels_under_rules"] = ruled.predict(AWKWARD_TEXTS).tolist()
        record |= {"wrapper": store_wrapper(stored), "noises": noises(), **interface()}
        lines = (f"{json.dumps(key)}: {json.dumps(value)}" for key, value in record.items())
        (stored / "record.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")
        shutil.copytree(stored, folder)


if __name__ == "__main__":
    main()
