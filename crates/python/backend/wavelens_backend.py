"""Maturin's build backend, with the native `wavelens` command added to the wheel.

Maturin builds either a module or a program. So the program is built first, into the folder that maturin takes a
wheel's scripts from. A script in Python would start twenty times as slowly.
"""

import argparse
import json
import os
import shutil
import subprocess
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import maturin

Settings = Mapping[str, Any] | None

DATA = Path("wavelens._wavelens.data")

build_sdist = maturin.build_sdist
get_requires_for_build_editable = maturin.get_requires_for_build_editable
get_requires_for_build_sdist = maturin.get_requires_for_build_sdist
get_requires_for_build_wheel = maturin.get_requires_for_build_wheel
prepare_metadata_for_build_editable = maturin.prepare_metadata_for_build_editable
prepare_metadata_for_build_wheel = maturin.prepare_metadata_for_build_wheel

os.environ["MATURIN_NO_MISSING_BUILD_BACKEND_WARNING"] = "1"


def build_wheel(wheel_directory: str, config_settings: Settings = None, metadata_directory: str | None = None) -> str:
    with command_among_scripts(config_settings):
        return str(maturin.build_wheel(wheel_directory, config_settings, metadata_directory))


def build_editable(
    wheel_directory: str, config_settings: Settings = None, metadata_directory: str | None = None
) -> str:
    with command_among_scripts(config_settings):
        return str(maturin.build_editable(wheel_directory, config_settings, metadata_directory))


@contextmanager
def command_among_scripts(settings: Settings) -> Iterator[None]:
    command = build_command(maturin.get_maturin_pep517_args(settings))
    try:
        (DATA / "scripts").mkdir(parents=True, exist_ok=True)
        shutil.copy(command, DATA / "scripts")
        yield
    finally:
        shutil.rmtree(DATA)


def build_command(maturin_arguments: list[str]) -> Path:
    """Builds the command for the profile and the machine that maturin will build the module for."""
    parser = argparse.ArgumentParser(allow_abbrev=False)
    parser.add_argument("--profile", default="release")
    parser.add_argument("--target")
    parser.add_argument("--target-dir")
    shared, _ = parser.parse_known_args(maturin_arguments)
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in vars(shared).items() if value]
    # Naming the module's package too gives the libraries the features that it needs, so they are compiled once.
    packages = ["--package=wavelens-cli", "--package=wavelens-python", "--bin=wavelens"]
    cargo = shutil.which(os.environ.get("CARGO", "cargo"))
    if cargo is None:
        raise SystemExit("building wavelens needs Rust, and `cargo` is not on the PATH")
    arguments = [cargo, "build", "--locked", "--message-format=json-render-diagnostics", *packages, *flags]
    messages = subprocess.run(arguments, check=True, stdout=subprocess.PIPE).stdout.splitlines()
    return next(Path(path) for message in messages if (path := json.loads(message).get("executable")))
