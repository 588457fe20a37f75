"""Bytes into text."""

import codecs
from collections.abc import Generator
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
    match = from_bytes(_sample(path, opening), cp_isolation=_ENCODINGS, preemptive_behaviour=False).best()
    if match is None:
        raise (
            not_text()
            if b"\0" in opening
            else _wrong_encoding("The file's encoding is not one we recognise.")
        )
    return codecs.lookup(match.encoding).name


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
    if len(opening) < _SAMPLE_BYTES and b"\0" in opening:
        return opening
    if (two_byte_line_end := max(opening.rfind(b"\n\0"), opening.rfind(b"\r\0"))) > 0:
        return opening[: two_byte_line_end // 2 * 2]
    sample = bytearray()
    with path.open("rb") as file:
        while len(sample) < _SAMPLE_BYTES and (block := file.read(_SAMPLE_BYTES)):
            block += file.readline(limits.MAX_LINE_LENGTH)
            if not block.isascii():
                lines = block.splitlines(keepends=True)
                if len(lines) > 1 and file.peek(1) and not block.endswith(b"\n"):
                    file.seek(-len(lines.pop()), 1)
                sample += b"".join(line for line in lines if not line.isascii())
    return bytes(sample)


def _wrong_encoding(cause: str) -> FileRefused:
    return FileRefused(
        "wrong_encoding",
        f'{cause} Save it as "CSV UTF-8", or name its encoding under its intake in settings.toml, '
        'such as encoding = "cp1250".',
    )
