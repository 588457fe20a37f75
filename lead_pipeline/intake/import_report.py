"""What became, or would become, of one file."""

import json
from dataclasses import dataclass, field
from typing import Any

from lead_pipeline.runtime import Runtime
from lead_pipeline.store import sql


@dataclass
class ImportReport:
    source_file: str
    intake: str
    import_id: str | None = None
    received: int = 0
    inserted: int = 0
    duplicates: int = 0
    rejected_by_reason: dict[str, int] = field(default_factory=dict)
    reading: dict[str, Any] = field(default_factory=dict)  # a files.Reading
    refusal: str | None = None
    report_file: str | None = None

    @property
    def rejected(self) -> int:
        return sum(self.rejected_by_reason.values())

    def add(self, label: str, count: int) -> None:
        """Count verdicts under the validation step's label for them."""
        self.received += count
        if label in ("inserted", "duplicates"):
            setattr(self, label, getattr(self, label) + count)
        elif (reason := label.removeprefix("rejected: ")) != label:
            self.rejected_by_reason[reason] = self.rejected_by_reason.get(reason, 0) + count


def import_report(db: sql.Db, rt: Runtime, import_id: str) -> ImportReport:
    (file,) = sql.rows(db, "FROM imports WHERE import_id = ?", import_id)
    its_range = f"submission_no BETWEEN {file['first_no'] or 0} AND {file['last_no'] or 0}"
    counts = sql.tally(
        db,
        f"""SELECT coalesce(reason, state), count(*) FROM verdicts WHERE {its_range} AND submission_no IN (
            SELECT submission_no FROM submissions WHERE {its_range} AND import_id = ?)
        GROUP BY 1 ORDER BY 2 DESC, 1""",
        import_id,
    )
    return ImportReport(
        source_file=file["source_file"],
        intake=file["intake"],
        import_id=import_id,
        received=file["received"],
        inserted=counts.pop("QUALIFIED", 0),
        duplicates=counts.pop("DUPLICATE", 0),
        rejected_by_reason=counts | ({"erased": file["erased"]} if file["erased"] else {}),
        reading=json.loads(file["reading"] or "{}"),
        refusal=file["refusal"],
        report_file=file["report_file"] and str(rt.folder / file["report_file"]),
    )
