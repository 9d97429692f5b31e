import subprocess
import sysconfig
from pathlib import Path

import pytest


@pytest.fixture
def root():
    return Path(__file__).parents[3]


@pytest.fixture
def samples(root):
    """Files that clang and lld built, and what llvm-objdump prints of them."""
    return root / "crates/cli/tests/fixtures/reading"


@pytest.fixture
def saxpy(root):
    return root / "examples/saxpy.hsaco"


@pytest.fixture
def scripts():
    return Path(sysconfig.get_path("scripts"))


@pytest.fixture
def command(scripts):
    """Runs the command that was installed with the module, and gives its output."""

    def run(*arguments, status=0):
        done = subprocess.run([scripts / "wavelens", *arguments], capture_output=True, encoding="utf-8")
        assert done.returncode == status, done.stderr
        return done.stdout

    return run
