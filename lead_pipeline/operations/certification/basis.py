"""The configuration that a certificate covers, and how it has changed since."""

import json
from collections.abc import Iterable

from pydantic import BaseModel

from lead_pipeline.operations.certification.statement import Basis, digest
from lead_pipeline.operations.versions import product_version, rules_version
from lead_pipeline.routing.crm import crm_destination
from lead_pipeline.runtime import Runtime

SERVICES = {"sheet": "the Google sheet", "crm": "the CRM"}
_PROVIDER_PACE = {"concurrency", "batch_size", "calls_per_minute"}


def destinations(rt: Runtime) -> dict[str, str]:
    """The services that write outside this machine, each with a digest of where."""
    sheet = rt.settings.sheet
    tabs = json.dumps([sheet.api_url, sheet.spreadsheet, sheet.leads_tab, sheet.updates_tab])
    found = {"sheet": None if sheet.kind == "local" else tabs, "crm": crm_destination(rt)}
    return {service: digest(where) for service, where in found.items() if where}


def current_basis(rt: Runtime) -> Basis:
    intakes = rt.settings.intakes
    return Basis(
        destinations=destinations(rt),
        rules=rules_version(rt.folder),
        intakes=_digest_of(intakes[name] for name in sorted(intakes)),
        providers=_digest_of(rt.settings.providers, _PROVIDER_PACE),
        major_version=product_version().partition(".")[0],
    )


def changes(certified: Basis, now: Basis) -> list[str]:
    return [
        change
        for part, change in {
            "rules": "the rules changed",
            "intakes": "the intakes changed",
            "providers": "the providers changed",
            "major_version": "lead-pipeline has a new major version",
        }.items()
        if getattr(certified, part) != getattr(now, part)
    ]


def _digest_of(sections: Iterable[BaseModel], ignored: set[str] | None = None) -> str:
    """Defaults are left out, so that an upgrade which adds a setting expires nothing."""
    values = [section.model_dump(mode="json", exclude_defaults=True, exclude=ignored) for section in sections]
    return digest(json.dumps(values, sort_keys=True))
