import array
import ctypes
import linecache
import pickle
import re
import signal
import types
from typing import Any

import numpy as np
import pytest

import wavelens


@pytest.fixture
def run(saxpy):
    return lambda *arguments, **more: wavelens.run(saxpy, *arguments, kernel="saxpy", grid=1, block=64, **more)


def test_arrays_change_in_place(run):
    x, y = np.arange(4, dtype="f4"), array.array("f", [1] * 4)
    assert run(2.0, x, y, 4) == []
    assert list(y) == [1, 3, 5, 7]
    run(np.float32(1), x[:2], x[1:], ctypes.c_uint32(2))
    assert x.tolist() == [0, 1, 3, 3]


def test_a_view_is_passed_as_its_first_element(run):
    """A kernel that takes strides reaches the elements between."""
    whole = np.ones((2, 3), "f4")
    run(1.0, np.ones(4, "f4"), whole[:, 1], 4)
    assert whole.tolist() == [[1, 2, 2], [2, 2, 1]]


def test_a_tensor_is_read_through_its_pointer(run):
    values = np.ones(2, "f4")
    tensor = types.SimpleNamespace(
        data_ptr=lambda: values.ctypes.data,
        device=types.SimpleNamespace(type="cpu"),
        element_size=lambda: 4,
        shape=(2,),
        stride=lambda: (1,),
    )
    run(2.0, tensor, tensor, 2)
    assert values.tolist() == [3, 3]
    tensor.device.type = "cuda"
    with pytest.raises(TypeError, match="not on the CPU"):
        run(2.0, tensor, tensor, 2)


def test_faults_raise_unless_they_are_asked_for(run):
    x, y = np.ones(3, "f4"), np.ones(4, "f4")
    with pytest.raises(wavelens.KernelError, match="offset 12 of argument 1") as raised:
        run(1.0, x, y, 4)
    assert pickle.loads(pickle.dumps(raised.value)).findings == run(1.0, x, y, 4, raises=False)
    with pytest.raises(wavelens.Error, match="takes 4 arguments"):
        run(1.0)
    y.flags.writeable = False
    with pytest.raises(wavelens.Error, match="argument 2, which is read-only"):
        run(1.0, x, y, 3)


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs a timer")
def test_a_long_run_can_be_interrupted():
    previous = signal.signal(signal.SIGALRM, signal.default_int_handler)
    signal.setitimer(signal.ITIMER_REAL, 0.05)
    with pytest.raises(KeyboardInterrupt):
        wavelens.run(".L: s_add_u32 s9, s9, 1\ns_branch .L\n", target="gfx942", grid=4, block=64)
    signal.signal(signal.SIGALRM, previous)


def test_the_task_page_works(root, monkeypatch):
    pytest.importorskip("triton")
    monkeypatch.setenv("TRITON_DEFAULT_FP_FUSION", "1")
    (source, *_) = re.findall(r"```python\n(.*?)```", (root / "docs/tasks/test-a-kernel.md").read_text("utf-8"), re.S)
    # Triton reads a kernel's source.
    linecache.cache["page"] = (len(source), None, source.splitlines(True), "page")
    names: dict[str, Any] = {"__name__": __name__}
    exec(compile(source, "page", "exec"), names)
    names["test_add"]("gfx942", 64)
