"""The rules that a submission must pass. Tables and single requests are judged by these same predicates."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache

from lead_pipeline.leads.amounts import read_headcount
from lead_pipeline.leads.emails import normalise_email
from lead_pipeline.leads.phones import normalise_phone

EMAIL_OR_PHONE = "email or phone"

EXPLANATIONS = {
    "email_missing": "no email address",
    "email_invalid_format": "the email address is not one valid address",
    "company_missing": "no company",
    "employee_count_not_numeric": "the employee count is not a number or a band such as 51-200",
    "row_too_long": "the row has more cells than the header, so its values may have shifted",
    "stray_quote": "the row has a quotation mark that is never closed",
    "honeypot": "a hidden field that only a robot fills in was filled in",
    "body_unreadable": "the body is not a JSON object or a form, as this intake expects",
    "body_too_deep": "the body is nested too deeply",
    "too_many_fields": "the body has too many fields",
    "request_damaged": "its line in landed/ is damaged",
    "erased": "this person was erased, so the row was not kept",
    "name_missing": "no name",
    "phone_missing": "no phone number",
    "phone_invalid_format": "the phone number is unreadable, or has no country code and default_region is not set",
}


@dataclass(frozen=True)
class Policy:
    """What one intake asks of a submission."""

    required: tuple[str, ...]
    keeps_unreadable_employee_count: bool = False
    default_region: str | None = None


@dataclass(frozen=True)
class Rule:
    code: str
    reads: tuple[str, ...]  # the first is the field at fault
    holds: Callable[..., bool]


@cache
def rules_for(policy: Policy) -> tuple[Rule, ...]:
    """The rules in firing order. The first that fails is the recorded reason."""
    required = set(policy.required)

    def readable(phone: str) -> bool:
        return not phone or normalise_phone(phone, policy.default_region)[1] is not None

    def missing(*fields: str) -> list[Rule]:
        return [Rule(f"{field}_missing", (field,), bool) for field in fields if field in required]

    rules = missing("email")
    if not required & {"email", "phone"}:
        rules.append(Rule("email_missing", ("email", "phone"), lambda email, phone: bool(email or phone)))
    rules.append(Rule("email_invalid_format", ("email",), lambda email: not email or bool(normalise_email(email))))
    rules += missing("company")
    if not policy.keeps_unreadable_employee_count:
        rules.append(
            Rule("employee_count_not_numeric", ("employee_count",), lambda n: not n or bool(read_headcount(n)))
        )
    rules += missing(*(field for field in policy.required if field not in ("email", "company", EMAIL_OR_PHONE)))
    if "phone" in required:
        rules.append(Rule("phone_invalid_format", ("phone",), readable))
    elif "email" not in required:
        # Beside an address the phone is a spare, and an unreadable one is kept as typed.
        rules.append(
            Rule("phone_invalid_format", ("phone", "email"), lambda phone, email: bool(email) or readable(phone))
        )
    return tuple(rules)


def broken_rules(fields: Mapping[str, str], policy: Policy) -> list[Rule]:
    """Every rule that one submission's trimmed fields break."""
    return [rule for rule in rules_for(policy) if not rule.holds(*[fields[name] for name in rule.reads])]


def explain(code: str) -> str:
    return EXPLANATIONS.get(code, code.replace("_", " "))
