"""From trimmed answers to the values that a lead is stored and scored with. Nothing is repaired."""

from collections.abc import Mapping
from typing import Any

from lead_pipeline.leads.amounts import read_budget, read_headcount
from lead_pipeline.leads.emails import normalise_email, read_host
from lead_pipeline.leads.identity import lead_id_for
from lead_pipeline.leads.phones import normalise_phone


def normalise(fields: Mapping[str, list[str]], region: str | None, default_source: str) -> dict[str, list[Any]]:
    """The fields, column by column, with what follows from them. An unreadable value stays as typed."""
    emails = [normalise_email(text) if text else None for text in fields["email"]]
    hosts = [read_host(email.rpartition("@")[2]) if email else (None, False) for email in emails]
    phones = [normalise_phone(text, region) if text else ("", None) for text in fields["phone"]]
    counts = [read_headcount(text) if text else None for text in fields["employee_count"]]
    keys = [email if typed else e164 for email, typed, (_, e164) in zip(emails, fields["email"], phones, strict=True)]
    return {
        **fields,
        "lead_id": [key and lead_id_for(key) for key in keys],
        "email": [email or typed for email, typed in zip(emails, fields["email"], strict=True)],
        "domain": [domain for domain, _ in hosts],
        "throwaway": [is_throwaway for _, is_throwaway in hosts],
        "phone": [shown for shown, _ in phones],
        "phone_e164": [e164 for _, e164 in phones],
        "employee_count": [n.text if n else typed for n, typed in zip(counts, fields["employee_count"], strict=True)],
        "employees": [n.lowest if n else None for n in counts],
        "budget_amount": [read_budget(text) if text else None for text in fields["budget"]],
        "source": [source or default_source for source in fields["source"]],
        "opt_out": list(map(bool, fields["opt_out"])),
    }
