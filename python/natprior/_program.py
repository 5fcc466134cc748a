"""Runs the program: one process for each call, with the data in pipes."""

from __future__ import annotations

import contextlib
import functools
import io
import os
import re
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import warnings
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import IO, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
FilePath: TypeAlias = "str | os.PathLike[str]"
Progress: TypeAlias = "bool | Callable[[str], object]"
# Arrays and bytes reach the program as temporary files.
Value: TypeAlias = "float | FilePath | bytes | Array | None"

# The program starts its warnings and errors so, and its other lines not.
PREFIX = "natprior: "
PIPE_NAME = re.compile("^(-|standard input): ")


class NatpriorError(RuntimeError):
    """The program failed. The text is its message."""


class NatpriorWarning(UserWarning):
    """The program gave a result, and a warning with it."""


@functools.cache
def find_program() -> str:
    """Returns the program that was installed with this package, or else the one on the PATH."""
    folders = [
        str(Path(__file__).parent.parent / "bin"),  # pip install --target
        sysconfig.get_path("scripts"),
        sysconfig.get_path("scripts", sysconfig.get_preferred_scheme("user")),
        *os.get_exec_path(),
    ]
    name = os.environ.get("NATPRIOR_PROGRAM", "natprior")
    program = shutil.which(name, path=os.pathsep.join(folders))
    if program is None:
        raise NatpriorError(f"{name} was not found: install natprior's wheel, or put the program on the PATH")
    return os.path.abspath(program)


def encode(data: bytes | Array) -> list[memoryview]:
    """Returns the pieces of a file. An array becomes .npy, without a copy if it is contiguous."""
    if isinstance(data, bytes):
        return [memoryview(data)]
    if data.dtype.kind not in "biuf":
        raise TypeError(f"an array must hold real numbers, not {data.dtype}")
    header = io.BytesIO()
    fields = {"descr": data.dtype.str, "fortran_order": False, "shape": data.shape}
    np.lib.format.write_array_header_1_0(header, fields)
    return [header.getbuffer(), data.ravel().view(np.uint8).data]


def decode(file: bytes) -> Array:
    array: Array = np.load(io.BytesIO(file))
    return array


def run(
    command: str,
    inputs: Sequence[FilePath | bytes | Array],
    flags: Mapping[str, Value | list[Value]],
    progress: Progress,
) -> bytes:
    """Returns the standard output of a command. Flags that are None or False are left out, and a list repeats one."""
    with tempfile.TemporaryDirectory(prefix="natprior-") as folder:

        def argument(name: str, value: Value) -> str:
            if not isinstance(value, (bytes, np.ndarray)):
                return os.fspath(value) if isinstance(value, os.PathLike) else str(value)
            path = Path(folder, name if isinstance(value, bytes) else name + ".npy")
            with path.open("wb") as file:
                file.writelines(encode(value))
            return str(path)

        arguments = [find_program(), command] + ["--quiet"] * (not progress)
        for name, value in flags.items():
            flag = "--" + name.replace("_", "-")
            if isinstance(value, (bool, np.bool_)):
                arguments += [flag] * bool(value)
            elif isinstance(value, list):
                arguments += [f"{flag}={argument(name, item)}" for item in value]
            elif value is not None:
                arguments.append(f"{flag}={argument(name, value)}")
        if len(inputs) == 1 and isinstance(inputs[0], (bytes, np.ndarray)):
            return communicate([*arguments, "-"], encode(inputs[0]), progress)
        names = [argument(f"image-{i:06}", value) for i, value in enumerate(inputs)]
        return communicate([*arguments, "--", *names], [], progress)


def feed(pipe: IO[bytes], pieces: list[memoryview]) -> None:
    # A program that stops reading says why on its standard error.
    with contextlib.suppress(OSError), pipe:
        pipe.writelines(pieces)


def communicate(arguments: list[str], pieces: list[memoryview], progress: Progress) -> bytes:
    """Reads the messages in the calling thread, so that Ctrl-C and errors of `progress` stop the program."""
    pipe, lines = subprocess.PIPE, []
    with subprocess.Popen(arguments, stdin=pipe, stdout=pipe, stderr=pipe) as process, ThreadPoolExecutor(2) as threads:
        assert process.stdin and process.stdout and process.stderr
        try:
            threads.submit(feed, process.stdin, pieces)
            output = threads.submit(process.stdout.read)
            for raw in process.stderr:
                lines.append(raw.decode(errors="replace").rstrip())
                if lines[-1].startswith(PREFIX):
                    continue
                if callable(progress):
                    progress(lines[-1])
                elif progress:
                    print(lines[-1], file=sys.stderr)
            process.wait()
        finally:
            process.terminate()
    messages = [PIPE_NAME.sub("", line.removeprefix(PREFIX)) for line in lines if line.startswith(PREFIX)]
    if process.returncode != 0:
        raise NatpriorError("\n".join(messages or [*lines, f"natprior ended with status {process.returncode}"]))
    for message in messages:
        warnings.warn(message, NatpriorWarning, stacklevel=4)
    return output.result()
