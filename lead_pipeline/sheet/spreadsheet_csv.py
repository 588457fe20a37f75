"""CSV that is safe to open in a spreadsheet."""

from collections.abc import Sequence

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

# Without it Excel reads UTF-8 as the local legacy encoding.
BOM = b"\xef\xbb\xbf"

_FORMULA_STARTS = pa.array(list("=+-@\t\r"))


def csv_rows(table: pa.Table, delimiter: str = ",") -> bytes:
    """Rows without a header. Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    columns = [_as_text(column) if pa.types.is_string(column.type) else column for column in table.columns]
    out = pa.BufferOutputStream()
    options = pyarrow.csv.WriteOptions(include_header=False, delimiter=delimiter)
    pyarrow.csv.write_csv(pa.table(columns, names=table.column_names), out, options)
    return out.getvalue().to_pybytes()


def csv_header(names: Sequence[str]) -> bytes:
    header = csv_rows(pa.table({str(position): [name] for position, name in enumerate(names)}))
    return header.replace(b'"', b"") if all(name.isidentifier() for name in names) else header


def _as_text(column: pa.ChunkedArray) -> pa.ChunkedArray:
    is_formula = pc.is_in(pc.utf8_slice_codeunits(column, 0, 1), _FORMULA_STARTS)
    if not pc.any(is_formula).as_py():
        return column
    return pc.if_else(is_formula, pc.binary_join_element_wise("'", column, ""), column)
