"""How each vendor's requests and replies look. Status codes mean different things to each."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any
from urllib.parse import unquote

from lead_pipeline.harness.server import Reply, Request

# name, industry, employee_count and country
Company = Mapping[str, Any]
Find = Callable[[str], Company | None]


@dataclass(frozen=True)
class Asked:
    kind: str
    domains: list[str]
    key: str | None
    answer: Callable[[Find], Reply]


def read_request(request: Request) -> Asked | None:
    """None if no vendor has such an endpoint."""
    key = request.headers.get("x-api-key")
    match request.method, request.path, request.query:
        case "GET", "/api/v1/organizations/enrich", {"domain": [domain]}:
            return Asked("apollo", [domain], key, lambda find: _apollo_single(domain, find))
        case "POST", "/api/v1/organizations/bulk_enrich", _:
            domains = [detail["domain"] for detail in request.json()["details"]]
            return Asked("apollo", domains, key, lambda find: _apollo_bulk(domains, find))
        case "GET", "/v5/company/enrich", {"website": [domain]}:
            return Asked("pdl", [domain], key, lambda find: _pdl_single(domain, find))
        case "POST", "/v5/company/enrich/bulk", _:
            requests = request.json()["requests"]
            return Asked("pdl", [r["params"]["website"] for r in requests], key, lambda find: _pdl_bulk(requests, find))
        case "GET", "/v2/companies/find", {"domain": [domain]}:
            return Asked("hunter", [domain], key, lambda find: _hunter(domain, find))
        case "GET", path, _ if path.startswith("/companies/"):
            domain = unquote(path.removeprefix("/companies/"))
            bearer = request.headers.get("authorization", "").removeprefix("Bearer ")
            return Asked("http", [domain], bearer, lambda find: _plain(find(domain)))
    return None


def too_fast(kind: str, now: datetime, seconds: int) -> Reply:
    if kind == "pdl":
        reset = f"{now + timedelta(seconds=seconds):%Y-%m-%d %H:%M:%S}"
        return Reply(429, _pdl_error(429, "rate_limit_error"), {"x-ratelimit-reset": reset})
    if kind == "hunter":
        return _hunter_error(403, "rate_limit")
    return Reply(429, {"message": "Too many requests."}, {"retry-after": str(seconds)})


def no_credits(kind: str) -> Reply:
    return {
        "apollo": Reply(422, {"error": "You have insufficient credits!"}),
        "pdl": Reply(402, _pdl_error(402, "payment_required")),
        "hunter": _hunter_error(429, "too_many_requests"),
    }.get(kind, Reply(402, {"error": "No credits are left."}))


def bad_key(kind: str) -> Reply:
    return {
        "apollo": Reply(401, "Invalid access credentials.", {"content-type": "text/plain"}),
        "pdl": Reply(401, _pdl_error(401, "authentication_error")),
        "hunter": _hunter_error(401, "authentication_failed"),
    }.get(kind, Reply(401, {"error": "Unknown key."}))


def _plain(company: Company | None) -> Reply:
    return Reply(200, dict(company)) if company else Reply(404, {"error": "not found"})


def _lower(text: str | None) -> str | None:
    return text and text.lower()


def _organization(domain: str, company: Company) -> dict[str, Any]:
    return {
        "name": company.get("name"),
        "primary_domain": company.get("domain", domain),
        "industry": _lower(company.get("industry")),
        "estimated_num_employees": company.get("employee_count"),
        "country": company.get("country"),
    }


def _apollo_single(domain: str, find: Find) -> Reply:
    company = find(domain)
    return Reply(200, {"organization": _organization(domain, company)} if company else {})


def _apollo_bulk(domains: list[str], find: Find) -> Reply:
    if len(domains) > 10:
        return Reply(400, {"status": "failed", "error_code": "RECORD_LIMIT_EXCEEDED"})
    # Apollo doesn't promise the order, nor whether a miss is null or left out, so this does its worst.
    found = [_organization(domain, company) for domain in reversed(domains) if (company := find(domain))]
    missing = len(domains) - len(found)
    totals = {"total_requested_domains": len(domains), "unique_enriched_records": len(found)}
    organizations = [*[None] * (missing // 2), *found]
    return Reply(200, {"status": "success", **totals, "missing_records": missing, "organizations": organizations})


def _pdl_error(status: int, kind: str) -> dict[str, Any]:
    return {"status": status, "error": {"type": kind, "message": kind.replace("_", " ")}}


def _pdl_record(domain: str, find: Find) -> dict[str, Any]:
    if not (company := find(domain)):
        return _pdl_error(404, "not_found")
    size = company.get("employee_count")
    return {
        "status": 200,
        "name": _lower(company.get("name")),
        "display_name": company.get("name"),
        "website": company.get("domain", domain),
        "industry": _lower(company.get("industry")),
        "size" if isinstance(size, str) else "employee_count": size,
        "location": {"country": _lower(company.get("country"))},
    }


def _pdl_single(domain: str, find: Find) -> Reply:
    record = _pdl_record(domain, find)
    return Reply(record["status"], record)


def _pdl_bulk(requests: list[Any], find: Find) -> Reply:
    if len(requests) > 100:
        return Reply(400, _pdl_error(400, "invalid_request_error"))
    return Reply(200, [{**_pdl_record(r["params"]["website"], find), "metadata": r.get("metadata")} for r in requests])


def _hunter_error(status: int, name: str) -> Reply:
    return Reply(status, {"errors": [{"id": name, "code": status, "details": name.replace("_", " ")}]})


def _hunter(domain: str, find: Find) -> Reply:
    if not (company := find(domain)):
        return _hunter_error(404, "not_found")
    data = {
        "name": company.get("name"),
        "domain": company.get("domain", domain),
        "category": {"industry": company.get("industry")},
        "geo": {"country": company.get("country")},
        "metrics": {"employees": company.get("employee_count"), "annualRevenue": None},
    }
    return Reply(200, {"data": data})
