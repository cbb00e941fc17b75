"""What Keras promises of any model: callbacks, export, repeatable training and freed memory."""

import gc
import subprocess
import sys
import weakref

import keras
import numpy as np
import pytest
import tensorflow as tf
from keras import layers

from robust_repr import RobustRegularizer

X = np.random.default_rng(0).normal(size=(8, 4)).astype("float32")
Y = X[:, :3]
DETERMINISTIC = """
import keras, numpy as np, tensorflow as tf
from robust_repr import LazyAdam, RobustRegularizer, build_cnn

tf.config.experimental.enable_op_determinism()
for _ in range(2):
    keras.utils.set_random_seed(0)
    cnn = build_cnn(5, 3, dimension=4, filters=3, widths=[2], seed=0)
    model = RobustRegularizer(cnn, "embedding", 0.5, penalty="jacobian_projection")
    model.compile(LazyAdam(), keras.losses.SparseCategoricalCrossentropy(from_logits=True))
    fitted = model.fit(np.array([[2, 3, 4], [4, 2, 0]]), np.array([0, 2]), epochs=3, verbose=0)
    print(fitted.history["penalty"][-1])
"""


def compiled(penalty="l2"):
    hidden = layers.Dense(5, name="h", kernel_initializer=keras.initializers.HeNormal(1))
    head = layers.Dense(3, "tanh", kernel_initializer=keras.initializers.HeNormal(2))
    net = keras.Sequential([keras.Input((4,)), hidden, head])
    model = RobustRegularizer(net, lambda_=0.5, penalty=penalty)
    model.compile("sgd", "mse")
    return model


def test_callbacks_know_that_the_task_loss_and_the_penalty_should_fall(tmp_path):
    model = compiled()
    stopping = keras.callbacks.EarlyStopping("val_task_loss")
    saving = keras.callbacks.ModelCheckpoint(
        tmp_path / "{epoch}.keras", "val_penalty", save_best_only=True
    )
    history = model.fit(
        X, Y, validation_data=(X, Y), epochs=3, callbacks=[stopping, saving], verbose=0
    ).history
    assert len(history["loss"]) == 3
    assert stopping.best == history["val_task_loss"][2] < history["val_task_loss"][0]
    assert saving.best == min(history["val_penalty"]) < max(history["val_penalty"])
    assert (tmp_path / "1.keras").exists()
    assert model.metrics_names == ["loss", "task_loss", "penalty"]


def test_export_writes_the_wrapped_model(tmp_path):
    model = compiled()
    model.train_on_batch(X, Y)
    model.export(str(tmp_path / "served"), verbose=False)
    served = tf.saved_model.load(str(tmp_path / "served"))
    np.testing.assert_allclose(served.serve(X), model.model(X), atol=1e-6)


def test_random_projections_repeat_from_run_to_run():
    first, second = compiled("jacobian_projection"), compiled("jacobian_projection")
    assert first.train_on_batch(X, Y) == second.train_on_batch(X, Y)
    for one, other in zip(first.get_weights(), second.get_weights(), strict=True):
        np.testing.assert_array_equal(one, other)


@pytest.mark.slow
def test_random_projections_of_word_vectors_repeat_with_determinism_on():
    done = subprocess.run([sys.executable, "-c", DETERMINISTIC], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    first, second = done.stdout.split()
    assert first == second and float(first) > 0


def test_each_step_draws_other_projections():
    model = compiled("jacobian_projection")
    model.optimizer.learning_rate = 0.0
    penalties = model.fit(X, Y, epochs=3, shuffle=False, verbose=0).history["penalty"]
    assert len(set(penalties)) == 3


@pytest.mark.parametrize("step", ["train_on_batch", "test_on_batch"])
def test_a_dropped_cnn_is_freed(step):
    from robust_repr import LazyAdam, build_cnn

    model = RobustRegularizer(build_cnn(5, 2, dimension=2, filters=1, widths=[1]))
    model.compile(LazyAdam(), keras.losses.SparseCategoricalCrossentropy(from_logits=True))
    getattr(model, step)(np.array([[1, 2]]), np.array([0]))
    weights = [weakref.ref(weight.value) for weight in model.weights]
    del model
    gc.collect()
    gc.collect()  # A graph's finaliser lets go of more.
    assert [weight() for weight in weights] == [None] * len(weights)
