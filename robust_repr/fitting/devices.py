"""The devices of `--devices`."""

import contextlib
import functools
from contextlib import AbstractContextManager
from typing import Any

import tensorflow as tf

from robust_repr.errors import InputError

MOST_CPU_DEVICES = 64


def device_scope(count: int) -> AbstractContextManager[Any]:
    """The scope to build and compile a model in, so that it trains on `count` devices."""
    return contextlib.nullcontext() if count == 1 else mirrored(count).scope()


@functools.cache
def mirrored(count: int) -> tf.distribute.MirroredStrategy:
    """A strategy over GPUs, or on a machine without any, over logical devices on its CPU."""
    kind = "GPU" if tf.config.get_visible_devices("GPU") else "CPU"
    if kind == "CPU":
        if count > MOST_CPU_DEVICES:
            raise InputError(f"devices must be at most {MOST_CPU_DEVICES} on a CPU, not {count}.")
        with contextlib.suppress(RuntimeError):  # Too late once TensorFlow has run anything.
            tf.config.set_logical_device_configuration(
                tf.config.list_physical_devices("CPU")[0],
                [tf.config.LogicalDeviceConfiguration()] * count,
            )
    devices = tf.config.list_logical_devices(kind)
    if len(devices) < count:
        remedy = "" if kind == "GPU" else ", or train in a process that has not yet used TensorFlow"
        raise InputError(
            f"devices is {count}, but TensorFlow has {len(devices)} {kind} "
            f"device{'s' * (len(devices) > 1)}. Lower --devices{remedy}."
        )
    return tf.distribute.MirroredStrategy(devices[:count])
