"""The regulariser under each feature of `fit`."""

import functools
import re
import subprocess
import sys
import textwrap
from pathlib import Path

import keras
import numpy as np
import pytest
import tensorflow as tf
from keras import layers

from robust_repr import RobustRegularizer
from robust_repr.errors import InputError
from robust_repr.training import penalties

X = np.random.default_rng(0).normal(size=(10, 4)).astype("float32")
Y = (X[:, 0] > 0).astype("int32")
QUIET = {"verbose": 0, "shuffle": False}


def compiled(penalty="l2", dtype=None, optimizer="adam", **options):
    keras.utils.set_random_seed(0)
    hidden, head = layers.Dense(5, "tanh", name="h", dtype=dtype), layers.Dense(2, dtype=dtype)
    net = keras.Sequential([keras.Input((4,)), hidden, head])
    net.dtype_policy = dtype or "float32"
    model = RobustRegularizer(net, lambda_=0.5, penalty=penalty)
    loss = keras.losses.SparseCategoricalCrossentropy(from_logits=True)
    model.compile(optimizer, loss, metrics=["accuracy"], **options)
    return model


def flat(model):
    return np.concatenate([each.ravel() for each in model.model.get_weights()])


@pytest.fixture(scope="module")
def after_two_epochs():
    model = compiled()
    model.fit(X, Y, batch_size=4, epochs=2, **QUIET)
    return flat(model)


class Batches(keras.utils.PyDataset):
    def __len__(self):
        return 3

    def __getitem__(self, i):
        return X[4 * i : 4 * i + 4], Y[4 * i : 4 * i + 4]


@pytest.mark.parametrize(
    "data", [Batches, lambda: tf.data.Dataset.from_tensor_slices((X, Y)).batch(4)]
)
def test_every_kind_of_input_trains_alike(data, after_two_epochs):
    model = compiled()
    model.fit(data(), epochs=2, **QUIET)
    np.testing.assert_allclose(flat(model), after_two_epochs, atol=1e-6)


@pytest.mark.slow
@pytest.mark.parametrize("penalty", ["l2", "jacobian", "adversarial"])
def test_xla_trains_alike(penalty):
    models = [
        compiled(penalty, jit_compile=jit, steps_per_execution=1 + jit) for jit in (False, True)
    ]
    for model in models:
        model.fit(X, Y, batch_size=5, epochs=2, **QUIET)
    np.testing.assert_allclose(*map(flat, models), atol=1e-5)


@pytest.mark.slow
@pytest.mark.parametrize("dtype", ["mixed_float16", "mixed_bfloat16"])
def test_mixed_precision_takes_about_the_same_step(dtype):
    exact, mixed = (compiled(dtype=each, optimizer="sgd") for each in (None, dtype))
    start = flat(exact)
    logs = [model.train_on_batch(X, Y, return_dict=True) for model in (exact, mixed)]
    scaled = isinstance(mixed.optimizer, keras.optimizers.LossScaleOptimizer)
    assert scaled == (dtype == "mixed_float16")
    assert logs[1]["penalty"] == pytest.approx(logs[0]["penalty"], rel=0.02)
    error = np.linalg.norm(flat(mixed) - flat(exact))
    assert error < 0.05 * np.linalg.norm(flat(exact) - start)


def test_lambda_changes_between_epochs_without_a_new_trace():
    traces = []

    def counted(probe):
        traces.append(1)
        return penalties.l2(probe)

    model = compiled(counted)
    schedule = keras.callbacks.LambdaCallback(
        on_epoch_begin=lambda epoch, _: setattr(model, "lambda_", 0.1 * epoch)
    )
    model.fit(X, Y, **QUIET)
    traced = len(traces)
    logs = model.fit(X, Y, epochs=3, callbacks=[schedule], **QUIET).history
    weights = np.subtract(logs["loss"], logs["task_loss"]) / logs["penalty"]
    assert weights == pytest.approx([0, 0.1, 0.2], abs=1e-5)
    assert len(traces) == traced


def test_a_checkpoint_resumes_with_the_optimisers_state(tmp_path, after_two_epochs):
    checkpoint = keras.callbacks.ModelCheckpoint(tmp_path / "model.keras")
    compiled().fit(X, Y, batch_size=4, callbacks=[checkpoint], **QUIET)
    resumed = keras.saving.load_model(tmp_path / "model.keras")
    resumed.fit(X, Y, batch_size=4, **QUIET)
    np.testing.assert_allclose(flat(resumed), after_two_epochs, atol=1e-6)


@pytest.mark.slow
def test_backup_and_restore_resumes_an_interrupted_fit(tmp_path, after_two_epochs):
    def interrupt(epoch, logs):
        if epoch == 1:
            raise KeyboardInterrupt

    def fit(model, *callbacks):
        backup = keras.callbacks.BackupAndRestore(str(tmp_path))
        return model.fit(X, Y, batch_size=4, epochs=2, callbacks=[backup, *callbacks], **QUIET)

    with pytest.raises(KeyboardInterrupt):
        fit(compiled(), keras.callbacks.LambdaCallback(on_epoch_begin=interrupt))
    model = compiled()
    assert fit(model).epoch == [1]
    np.testing.assert_allclose(flat(model), after_two_epochs, atol=1e-6)


def test_early_stopping_sees_the_validation_logs():
    model = compiled(optimizer=keras.optimizers.SGD(0.5))
    stop = keras.callbacks.EarlyStopping("val_task_loss", mode="max", restore_best_weights=True)
    logs = model.fit(X, Y, validation_data=(X, Y), epochs=9, callbacks=[stop], **QUIET).history
    assert len(logs["loss"]) == 2
    restored = model.evaluate(X, Y, verbose=0, return_dict=True)
    assert set(restored) == {"loss", "task_loss", "penalty", "accuracy"}
    assert restored == pytest.approx({name: logs[f"val_{name}"][0] for name in restored})


@pytest.mark.slow
def test_tensorboard_records_the_penalty(tmp_path):
    pytest.importorskip("tensorboard")
    compiled().fit(X, Y, callbacks=[keras.callbacks.TensorBoard(tmp_path)], **QUIET)
    assert any(b"epoch_penalty" in each.read_bytes() for each in tmp_path.glob("train/events*"))


def test_epsilon_survives_saving(tmp_path):
    model = compiled(functools.partial(penalties.adversarial, epsilon=0.25), run_eagerly=True)
    model.save(tmp_path / "model.keras")
    loaded = keras.saving.load_model(tmp_path / "model.keras")
    default = compiled("adversarial", run_eagerly=True)
    assert loaded.test_on_batch(X, Y) == model.test_on_batch(X, Y) != default.test_on_batch(X, Y)


def test_a_users_penalty_is_never_imported_by_loading(tmp_path):
    source, witness = tmp_path / "mine.py", tmp_path / "imported"
    source.write_text(
        f"open({str(witness)!r}, 'w').close()\ndef first(probe): return probe.gradient[:, 0] ** 2"
    )
    model = compiled(f"{source}:first", run_eagerly=True)
    model.save(tmp_path / "model.keras")
    witness.unlink()

    bare = keras.saving.load_model(tmp_path / "model.keras")
    np.testing.assert_array_equal(bare(X), model(X))
    with pytest.raises(InputError, match="custom_objects={'first'"):
        bare.train_on_batch(X, Y)
    assert not witness.exists()
    whole = keras.saving.load_model(tmp_path / "model.keras", {"first": model._penalty})
    assert whole.test_on_batch(X, Y) == model.test_on_batch(X, Y)


def test_the_first_format_still_loads_and_a_newer_one_is_refused():
    model = keras.saving.load_model(
        Path(__file__).parents[1] / "releases/format_1/regularizer_v1.keras"
    )
    config = model.get_config()
    assert config["lambda_"] == 0.5
    assert config["penalty"]["options"] == {"epsilon": 0.25}
    with pytest.raises(InputError, match="newer robust_repr"):
        RobustRegularizer.from_config({**config, "version": 2})


@pytest.mark.slow
def test_the_examples_in_the_docs_run(tmp_path, monkeypatch):
    page = (Path(__file__).parents[2] / "docs/guides/keras.md").read_text(encoding="utf-8")
    monkeypatch.chdir(tmp_path)
    names = {}
    first, *others = re.findall(r"```python\n(.*?)```", page, re.S)
    exec(first, names)
    assert names["model"].history.history["loss"][-1] < names["model"].history.history["loss"][0]
    for example in others:
        exec(example, names)


@pytest.mark.slow
def test_two_devices_give_the_weights_of_one():
    """In batches of 5, 5 and 1, so that shares are uneven and one is empty."""
    script = """
        import keras, numpy as np, tensorflow as tf
        from robust_repr.fitting.supervised import device_scope, mirrored
        mirrored(2)
        from robust_repr import LazyAdam, RobustRegularizer, build_cnn

        random = np.random.default_rng(0)
        ids, y = random.integers(0, 9, (11, 5)), random.integers(0, 2, 11)

        def train(devices, layer, penalty, optimizer):
            with device_scope(devices):
                net = build_cnn(9, 2, dimension=4, filters=3, seed=0)
                net.get_layer("logits").kernel.regularizer = keras.regularizers.L2(0.1)
                model = RobustRegularizer(net, layer, 0.5, penalty)
                model.compile(optimizer(0.05), keras.losses.SparseCategoricalCrossentropy(True))
            assert model.distribute_strategy.num_replicas_in_sync == devices
            logs = model.fit(ids, y, batch_size=5, epochs=2, shuffle=False, verbose=0).history
            return [*net.get_weights(), *logs.values()]

        for case in [("h", "l2", keras.optimizers.SGD), ("embedding", "adversarial", LazyAdam)]:
            for one, two in zip(train(1, *case), train(2, *case), strict=True):
                np.testing.assert_allclose(one, two, atol=1e-5)
    """
    run = subprocess.run([sys.executable, "-c", textwrap.dedent(script)], capture_output=True)
    assert run.returncode == 0, run.stderr.decode()[-3000:]
