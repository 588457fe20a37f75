"""What a CRM is told of a lead."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any

from lead_pipeline.settings.routing import Crm
from lead_pipeline.store.lead_view import LEAD_COLUMNS

Lead = Mapping[str, Any]

# Those left out describe our own deliveries.
FIELDS = (
    *(column for column in LEAD_COLUMNS if column not in ("outcome", "last_action", "error_count", "adapter_results")),
    "decided_by",
)


def record_of(lead: Lead) -> dict[str, Any]:
    return {
        field: f"{value:%Y-%m-%dT%H:%M:%SZ}" if isinstance(value := lead[field], datetime) else value
        for field in FIELDS
    }


def property_problem(crm: Crm) -> str | None:
    unknown = [field for field in crm.properties.values() if field not in FIELDS]
    return f"settings.toml: crm.properties: {unknown[0]!r} is not one of {', '.join(FIELDS)}." if unknown else None
