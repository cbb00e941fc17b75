"""Starting TensorFlow. A mock stands for TensorFlow where a test needs a GPU."""

import logging
import os
import subprocess
import sys
from unittest import mock

import pytest

from robust_repr import runtime
from robust_repr.errors import InputError


@pytest.fixture
def tensorflow(monkeypatch):
    fake = mock.Mock()
    fake.config.get_visible_devices.return_value = ["GPU:0"]
    monkeypatch.setitem(sys.modules, "tensorflow", fake)
    monkeypatch.setattr(os, "environ", {})
    monkeypatch.setattr(runtime, "_keep_freed_memory", lambda: None)
    return fake


def test_a_gpu_is_shared_and_deterministic_and_the_cost_is_stated(tensorflow, caplog):
    with caplog.at_level(logging.INFO, "robust_repr"):
        runtime.configure()
    assert os.environ["TF_FORCE_GPU_ALLOW_GROWTH"] == "true"
    tensorflow.config.experimental.enable_op_determinism.assert_called_once()
    assert "copies the word table" in caplog.text and "TF_DETERMINISTIC_OPS=0" in caplog.text


def test_the_users_choices_for_a_gpu_stand(tensorflow):
    os.environ.update(TF_DETERMINISTIC_OPS="0", TF_FORCE_GPU_ALLOW_GROWTH="false")
    runtime.configure()
    assert os.environ["TF_FORCE_GPU_ALLOW_GROWTH"] == "false"
    tensorflow.config.experimental.enable_op_determinism.assert_not_called()


def test_a_cpu_is_left_as_it_is(tensorflow):
    tensorflow.config.get_visible_devices.return_value = []
    runtime.configure()
    tensorflow.config.experimental.enable_op_determinism.assert_not_called()


def test_only_a_fork_after_tensorflow_started_is_refused(tensorflow, monkeypatch):
    monkeypatch.setattr(runtime, "_forked_after_start", False)
    monkeypatch.setattr(runtime, "tensorflow_has_started", lambda: False)
    runtime._note_fork()
    runtime.import_tensorflow()
    monkeypatch.setattr(runtime, "tensorflow_has_started", lambda: True)
    runtime._note_fork()
    with pytest.raises(InputError, match="spawn"):
        runtime.import_tensorflow()


@pytest.mark.parametrize(("stated", "expected"), [({}, "1"), ({"ORT_DISABLE_TELEMETRY": "0"}, "0")])
def test_no_library_reports_home_unless_the_user_says_so(stated, expected):
    names = "ORT_DISABLE_TELEMETRY", "HF_HUB_DISABLE_TELEMETRY", "DISABLE_SAFETENSORS_CONVERSION"
    environment = {name: value for name, value in os.environ.items() if name not in names}
    code = f"import os, robust_repr; print(*map(os.environ.get, {names}))"
    printed = subprocess.check_output([sys.executable, "-c", code], env=environment | stated)
    assert printed.decode().split() == [expected, "1", "1"]
