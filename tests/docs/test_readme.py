"""Runs the README's Keras example. `test_guides.py` runs its commands."""

import re
from pathlib import Path

import numpy as np
import pytest

README = (Path(__file__).parents[2] / "README.md").read_text(encoding="utf-8")


@pytest.mark.slow
def test_the_wrapper_trains_the_model_that_it_is_given():
    import keras

    hidden = keras.layers.Dense(4, "tanh", name="hidden")
    net = keras.Sequential([keras.Input((3,)), hidden, keras.layers.Dense(1, "sigmoid")])
    x = np.random.default_rng(0).normal(size=(32, 3))
    before = hidden.get_weights()[0]
    blocks = re.findall(r"```python\n(.*?)```", README, re.DOTALL)
    (block,) = (block for block in blocks if "RobustRegularizer" in block)
    exec(block, {"net": net, "x": x, "y": x[:, 0] > 0})
    assert (hidden.get_weights()[0] != before).all()
