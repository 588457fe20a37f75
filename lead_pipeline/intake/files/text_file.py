"""A CSV file as a table: its encoding and its separator."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from io import StringIO
from itertools import islice
from pathlib import Path

from lead_pipeline.intake.files.blocks import Blocks, Shape, Table
from lead_pipeline.intake.files.decoding import encoding_of, not_text, text_blocks
from lead_pipeline.intake.files.delimited import Splitter
from lead_pipeline.intake.files.limits import MAX_COLUMNS
from lead_pipeline.intake.headers import Certainty, meaning_of

_DELIMITERS = ",;\t|"
_SEP_LINE = re.compile(r'"?sep=([^\w\r\n"])"?[,;\t ]*(?:\r\n|\r|\n)', re.IGNORECASE)
_CONTROL_CHARACTER = re.compile(r"[\x00-\x08\x0e-\x19]")
_OTHER_FORMAT = re.compile(r'\s*(?:%PDF|\{\\rtf|<[?!a-z]|\[?\s*\{\s*"|BEGIN:VCARD)', re.IGNORECASE)
_TRIAL_LINES = 100
_TRIAL_LINE_LENGTH = 100_000  # under the cell limit, since the wrong separator makes a line one cell


def open_text(path: Path, configured_encoding: str | None) -> Table:
    encoding = encoding_of(path, configured_encoding)
    with closing(text_blocks(path, encoding)) as texts:
        opening = next(texts, "")
    if _OTHER_FORMAT.match(opening) or len(_CONTROL_CHARACTER.findall(opening)) > len(opening) / 50:
        raise not_text()
    declared = _SEP_LINE.match(opening)
    delimiter = declared[1] if declared else max(_DELIMITERS, key=lambda d: _plausibility(opening, d))

    def texts_of_rows() -> Iterator[str]:
        # Excel hides a `sep=` line, so it has no row number.
        skip = declared.end() if declared else 0
        for text in text_blocks(path, encoding):
            yield text[skip:].removesuffix("\x1a")  # old Windows tools end a file with Ctrl+Z
            skip = 0

    def blocks(shape: Shape | None) -> Blocks:
        return Splitter(delimiter, shape).blocks(texts_of_rows())

    return Table(blocks, "tsv" if delimiter == "\t" else "csv", encoding, delimiter)


def _plausibility(opening: str, delimiter: str) -> tuple[int, int]:
    """The right separator gives the most known headers or, failing that, the most rows of one width."""
    lines = [
        line[:_TRIAL_LINE_LENGTH].rstrip("\r\n") + "\n" for line in islice(StringIO(opening, newline=""), _TRIAL_LINES)
    ]
    rows = [row for block in Splitter(delimiter, None).blocks(["".join(lines)]) for row in block.rows]
    known = 0
    for row in rows:
        meanings = filter(None, map(meaning_of, row[:MAX_COLUMNS]))
        known = max(known, len({meaning.field for meaning in meanings if meaning.certainty is Certainty.NAMED}))
        if known > 2:
            break
    widths = Counter(len(row) for row in rows if len(row) > 1)
    # One column of addresses stays one column, whatever a few of its cells hold.
    regular = max((count for count in widths.values() if 2 * count > sum(map(bool, rows))), default=0)
    return known, regular
