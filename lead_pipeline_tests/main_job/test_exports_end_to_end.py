import json
from pathlib import Path

EXPORTS = next((Path(__file__).parents[1] / "files").rglob("expected.json")).parent


def test_thirteen_vendors_exports_share_one_store_with_no_settings(pipeline):
    expected = json.loads((EXPORTS / "expected.json").read_text(encoding="utf-8"))
    report = pipeline.run(*(EXPORTS / name for name in expected))

    def of(name, columns, view):
        return pipeline.rows(f"SELECT {columns} FROM {view} WHERE source_file = ? ORDER BY submission_no", name)

    leads = "leads JOIN raw_leads ON lead_no = submission_no"
    found = {
        file.source_file: {
            "accepted": of(file.source_file, "email, name, company", leads),
            "rejected": [row["reason"] for row in of(file.source_file, "reason", "rejections")],
            "duplicates": file.duplicates,
        }
        for file in report.files
    }
    assert found == expected
    pipeline.assert_reconciles()
