"""What text files and workbooks have in common: rows of cells, handed on a block at a time."""

from collections.abc import Callable, Generator
from contextlib import closing
from dataclasses import dataclass, field

Row = list[str]

_HEAD_ROWS = 1_000
_HEAD_CHARACTERS = 4_000_000


@dataclass
class Block:
    rows: list[Row]
    characters: int
    problems: dict[int, str] = field(default_factory=dict)  # by index in rows


@dataclass(frozen=True)
class Shape:
    """What a row of this table looks like, which tells a cell of several lines from swallowed rows."""

    width: int
    contact_columns: tuple[int, ...] = ()


Blocks = Generator[Block, None, None]


@dataclass
class Table:
    """A text file, or one sheet. `blocks` starts from the top each time it is called."""

    blocks: Callable[[Shape | None], Blocks]
    format: str
    encoding: str | None = None
    delimiter: str | None = None
    sheet: str | None = None
    hidden: bool = False

    def head(self) -> list[Row]:
        """The first rows, among which the header must be."""
        rows: list[Row] = []
        characters = 0
        with closing(self.blocks(None)) as blocks:
            for block in blocks:
                rows += block.rows
                characters += block.characters
                if len(rows) >= _HEAD_ROWS or characters >= _HEAD_CHARACTERS:
                    break
        return rows[:_HEAD_ROWS]


def filled_cells(row: Row) -> list[str]:
    return [cell for cell in map(str.strip, row) if cell]
