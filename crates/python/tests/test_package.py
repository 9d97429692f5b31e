import doctest
import os
import shutil
import subprocess
import sys
import threading
from importlib.metadata import version

import pytest

import wavelens


def test_the_command_is_native_and_of_the_same_version(scripts, command):
    assert command("--version").split() == ["wavelens", wavelens.__version__]
    assert version("wavelens") == wavelens.__version__
    with next(scripts.glob("wavelens*")).open("rb") as program:
        assert program.read(2) != b"#!"


def test_the_stubs_match_the_module(tmp_path):
    subprocess.run([sys.executable, "-m", "mypy.stubtest", "wavelens._wavelens"], cwd=tmp_path, check=True)


def test_the_examples_run(root, tmp_path, monkeypatch):
    shutil.copytree(root / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    # The fence that ends an example is no part of its output.
    page = (root / "docs/python.md").read_text("utf-8").replace("```", "") + str(wavelens.__doc__)
    examples = doctest.DocTestParser().get_doctest(page, {}, "python.md", None, 0)
    failed, attempted = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(examples)
    assert failed == 0 < attempted


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
@pytest.mark.parametrize("call", [wavelens.open, wavelens.assemble, wavelens.check, wavelens.fix])
def test_other_threads_run_during_a_call(call, saxpy, tmp_path):
    """The call can end only if this thread feeds it, so with the GIL held it would never end."""
    os.mkfifo(pipe := tmp_path / "pipe")
    results = []
    reader = threading.Thread(target=lambda: results.append(call(pipe, "gfx1100")))
    reader.start()
    pipe.write_bytes(b"s_endpgm" if call is wavelens.assemble else saxpy.read_bytes())
    reader.join()
    assert len(results) == 1
