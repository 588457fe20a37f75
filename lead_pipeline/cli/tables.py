"""Columns of text in a terminal."""

from collections.abc import Sequence

from lead_pipeline.cli.output import say


def say_table(rows: Sequence[Sequence[str]], alignment: str) -> None:
    """`alignment` has a < or a > for each column."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        cells = (f"{cell:{side}{width}}" for cell, side, width in zip(row, alignment, widths, strict=True))
        say("  ".join(cells).rstrip())
