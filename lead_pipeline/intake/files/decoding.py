"""Bytes into text."""

import codecs
from collections.abc import Generator
from math import inf
from pathlib import Path

from lead_pipeline.errors import FileRefused
from lead_pipeline.intake.files import limits

# Left to choose among every encoding, the library garbles one Western file in nine.
_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "cp1252", "cp1251", "cp932", "gb18030"]
_SAMPLE_BYTES = 256 * 1024
_BLOCK_CHARACTERS = 128 * 1024


def encoding_of(path: Path, configured: str | None) -> str:
    from charset_normalizer import from_bytes

    with path.open("rb") as file:
        opening = file.read(_SAMPLE_BYTES)
    # A file of rejected rows is UTF-8 and says so, whatever the intake's other files are.
    if configured and not opening.startswith(codecs.BOM_UTF8):
        return configured
    sample = _sample(path, opening)
    readings = from_bytes(sample, cp_isolation=_ENCODINGS, threshold=inf, preemptive_behaviour=False)
    best = readings.best()
    if best is None:
        raise not_text()
    # The library ranks by resemblance to prose, which a few names lack. Valid UTF-8 is no accident,
    # and a tie goes to the commonest legacy encoding.
    mess = {name: reading.chaos for reading in readings for name in reading.could_be_from_charset}
    if "utf_8" in mess and b"\0" not in sample:
        return "utf-8"
    return "cp1252" if mess.get("cp1252", inf) <= best.chaos else codecs.lookup(best.encoding).name


def text_blocks(path: Path, encoding: str) -> Generator[str, None, None]:
    """The file's text in pieces that end where a line ends."""
    try:
        with path.open(encoding=encoding, newline="") as file:
            text = file.read(_BLOCK_CHARACTERS).lstrip("\ufeff")
            while text:
                rest_of_line = file.readline(limits.MAX_LINE_LENGTH)
                if len(rest_of_line) == limits.MAX_LINE_LENGTH:
                    raise not_text() if "\0" in text else limits.line_too_long()
                yield text + rest_of_line
                text = file.read(_BLOCK_CHARACTERS)
    except UnicodeError:
        raise _wrong_encoding(f"Part of the file is not {encoding} text.") from None


def not_text() -> FileRefused:
    return FileRefused(
        "not_a_table", "This is neither CSV text nor a workbook. Export the leads as CSV, xlsx, xls or ods."
    )


def _sample(path: Path, opening: bytes) -> bytes:
    """Whole lines for the library to judge. ASCII ones tell it nothing, however many of them come first."""
    if opening.count(0) > len(opening) // 8:  # two bytes to a character
        line_end = max(opening.rfind(b"\n\0"), opening.rfind(b"\r\0"))
        return opening[: line_end // 2 * 2] if line_end > 0 else opening
    sample = bytearray()
    with path.open("rb") as file:
        while len(sample) < _SAMPLE_BYTES and (block := file.read(_SAMPLE_BYTES)):
            block += file.readline(limits.MAX_LINE_LENGTH)
            if not block.isascii():
                lines = block.splitlines(keepends=True)
                if len(lines) > 1 and file.peek(1) and not block.endswith(b"\n"):
                    file.seek(-len(lines.pop()), 1)
                sample += b"".join(line for line in lines if not line.isascii())
    return bytes(sample).replace(b"\0", b"")


def _wrong_encoding(cause: str) -> FileRefused:
    return FileRefused(
        "wrong_encoding",
        f'{cause} Save it as "CSV UTF-8", or name its encoding under its intake in settings.toml, '
        'such as encoding = "cp1250".',
    )
