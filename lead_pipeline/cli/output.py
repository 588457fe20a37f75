"""Printing. Text from leads and files passes through here, so it can't drive the terminal."""

import json
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def say(text: str = "") -> None:
    print(_CONTROL_CHARACTERS.sub("\ufffd", text.replace("\r\n", "\n")), flush=True)


def complain(text: str) -> None:
    print(_CONTROL_CHARACTERS.sub("\ufffd", text), file=sys.stderr)


def say_json(value: object) -> None:
    print(json.dumps(value, indent=2, default=str))


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


@contextmanager
def progress_display() -> Iterator[Callable[[str, int], None]]:
    """Counts on standard error: a live line in a terminal, and a line for every 100,000 elsewhere."""
    done: dict[str, int] = {}

    def show(activity: str, count: int) -> None:
        before = done.get(activity, 0)
        done[activity] = before + count
        if sys.stderr.isatty():
            print(f"\r\x1b[K{activity}: {done[activity]:,}", end="", file=sys.stderr, flush=True)
        elif done[activity] // 100_000 > before // 100_000:
            print(f"{activity}: {done[activity]:,}", file=sys.stderr, flush=True)

    try:
        yield show
    finally:
        if done and sys.stderr.isatty():
            print("\r\x1b[K", end="", file=sys.stderr, flush=True)
