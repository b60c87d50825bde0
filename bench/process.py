"""Runs one side of a benchmark in a fresh process and reads its answer."""

import json
import shlex
import subprocess
from collections.abc import Sequence
from typing import Any


class BenchError(Exception):
    """A failure to report as a message, without a traceback."""


def output_of(who: str, command: Sequence[str]) -> str:
    """The command's standard output. If it fails, the error holds its standard error."""
    try:
        done = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
    except OSError as error:
        raise BenchError(f"{who}: cannot run {command[0]}: {error.strerror}.") from error
    if done.returncode != 0:
        how = f"was killed by signal {-done.returncode}" if done.returncode < 0 else f"exited with {done.returncode}"
        raise BenchError(f"{who}: `{shlex.join(command)}` {how}.\n{done.stderr}".rstrip())
    return done.stdout


def result_of(who: str, command: Sequence[str], keys: Sequence[str]) -> dict[str, Any]:
    """The JSON object on the last line of the command's output, which must have these keys."""
    last_line = output_of(who, command).strip().rpartition("\n")[2]
    try:
        result = json.loads(last_line)
    except json.JSONDecodeError:
        result = None
    if not isinstance(result, dict) or any(key not in result for key in keys):
        raise BenchError(
            f"{who}: expected a JSON line with {', '.join(keys)} from `{shlex.join(command)}`, got {last_line!r}."
        )
    return result
