"""Each provider's requests, and what its replies mean. A request holds domains and the key, and nothing else."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar
from urllib.parse import quote

from lead_pipeline.clock import Clock
from lead_pipeline.enrichment.facts import Answer, Facts, at, read_facts
from lead_pipeline.leads.emails import domain_in
from lead_pipeline.outbox.faults import Fault, LastingFault, PassingFault, ServiceUnavailable, seconds_until
from lead_pipeline.outbox.transport import Request, Response
from lead_pipeline.settings.enrichment import Provider


class Vendor:
    """Any HTTP API, as the settings describe it. The named vendors override what they do differently."""

    refusals: ClassVar[Mapping[int, str]] = {401: "bad_key", 402: "no_credits", 403: "not_allowed", 429: "rate_limited"}
    bills_misses = True

    def __init__(self, provider: Provider, key: str | None, clock: Clock) -> None:
        self.provider = provider
        self.key = key or ""
        self.clock = clock

    def request(self, domains: Sequence[str]) -> Request:
        (domain,) = domains
        provider = self.provider
        url = provider.url.replace("{domain}", quote(domain, safe="")).replace("{key}", quote(self.key, safe=""))
        if not self.key or "{key}" in provider.url:
            return Request(url, {})
        usual_prefix = "Bearer " if provider.key_header.lower() == "authorization" else ""
        prefix = usual_prefix if provider.key_prefix is None else provider.key_prefix
        return Request(url, {provider.key_header: prefix + self.key})

    def read(self, domains: Sequence[str], response: Response) -> dict[str, Answer]:
        """A domain that a bulk reply leaves in doubt is left out, to be asked about alone."""
        if response.failure:
            return dict.fromkeys(domains, PassingFault(response.failure))
        if len(domains) == 1:
            return {domains[0]: _unless_malformed(lambda: self._read_one(response))}
        if response.status != 200:
            fault = self._fault(response.status, response)
            return {} if isinstance(fault, LastingFault) else dict.fromkeys(domains, fault)
        try:
            return self._read_many(domains, response)
        except ValueError:
            return dict.fromkeys(domains, PassingFault("malformed"))

    def is_billed(self, response: Response, answer: Answer) -> bool:
        """Where it can't be known, as after a timeout, assume that it was."""
        if response.failure:
            return response.failure != "unreachable"
        if isinstance(answer, Fault):
            return not isinstance(answer, ServiceUnavailable) and response.status in (200, 502, 504)
        return answer is not None or self.bills_misses

    def _read_one(self, response: Response) -> Answer:
        if response.status == 200:
            return self._facts(response.json)
        return None if self._is_miss(response) else self._fault(response.status, response)

    def _read_many(self, domains: Sequence[str], response: Response) -> dict[str, Answer]:
        raise NotImplementedError

    def _facts(self, body: Any) -> Facts | None:
        paths = self.provider.mapping
        return read_facts(body, paths.name, paths.industry, paths.country, paths.employee_count)

    def _is_miss(self, response: Response) -> bool:
        return response.status in (204, 404)

    def _fault(self, status: int, response: Response) -> Fault:
        if code := self.refusals.get(status):
            return ServiceUnavailable(code, retry_after_seconds=self._retry_hint(code, response))
        if 300 <= status < 400 or status == 404:
            return ServiceUnavailable("wrong_url")
        return (LastingFault if 400 <= status < 500 and status != 408 else PassingFault)(f"http_{status}")

    def _retry_hint(self, code: str, response: Response) -> float | None:
        if code != "rate_limited":
            return None
        hint = response.headers.get("retry-after") or response.headers.get("x-ratelimit-reset") or ""
        seconds = seconds_until(hint, self.clock.now())
        return 60 if seconds is None else seconds

    def _to(self, path: str, json: Any = None) -> Request:
        return Request(self.provider.url.rstrip("/") + path, {"x-api-key": self.key}, json)


class Apollo(Vendor):
    def request(self, domains: Sequence[str]) -> Request:
        if len(domains) == 1:
            return self._to(f"/api/v1/organizations/enrich?domain={quote(domains[0], safe='')}")
        return self._to("/api/v1/organizations/bulk_enrich", {"details": [{"domain": domain} for domain in domains]})

    def _facts(self, body: Any) -> Facts | None:
        return None if body == {} else self._organization(at(body, "organization"))

    def _organization(self, record: Any) -> Facts | None:
        return read_facts(record, "name", "industry", "country", "estimated_num_employees")

    def _read_many(self, domains: Sequence[str], response: Response) -> dict[str, Answer]:
        """Neither the order nor the shape of a miss is promised, so records are matched by their domain."""
        answers: dict[str, Answer] = {}
        for record in _listed(at(response.json, "organizations")):
            if isinstance(primary := at(record, "primary_domain"), str) and (domain := domain_in(primary)) in domains:
                answers[domain] = _unless_malformed(lambda: self._organization(record))  # noqa: B023
        if at(response.json, "missing_records") == len(domains) - len(answers):
            return dict.fromkeys(domains) | answers
        return answers

    def _is_miss(self, response: Response) -> bool:
        return False

    def _fault(self, status: int, response: Response) -> Fault:
        if status == 422 and b"insufficient credits" in response.body.lower():
            return ServiceUnavailable("no_credits")
        return super()._fault(status, response)


class PeopleDataLabs(Vendor):
    bills_misses = False

    def request(self, domains: Sequence[str]) -> Request:
        if len(domains) == 1:
            return self._to(f"/v5/company/enrich?website={quote(domains[0], safe='')}")
        requests = [{"params": {"website": domain}, "metadata": {"ref": domain}} for domain in domains]
        return self._to("/v5/company/enrich/bulk", {"requests": requests})

    def _facts(self, body: Any) -> Facts | None:
        name = "display_name" if isinstance(at(body, "display_name"), str) else "name"
        return read_facts(body, name, "industry", "location.country", "employee_count", "size")

    def _read_many(self, domains: Sequence[str], response: Response) -> dict[str, Answer]:
        answers: dict[str, Answer] = {}
        for record in _listed(response.json):
            domain, status = at(record, "metadata.ref"), at(record, "status")
            if domain not in domains or not isinstance(status, int):
                continue
            if status == 200:
                answers[domain] = _unless_malformed(lambda: self._facts(record))  # noqa: B023
            else:
                answers[domain] = None if status == 404 else self._fault(status, response)
        return answers

    def _is_miss(self, response: Response) -> bool:
        return response.status == 404 and b'"not_found"' in response.body


class Hunter(Vendor):
    refusals: ClassVar[Mapping[int, str]] = {401: "bad_key", 402: "no_credits", 403: "rate_limited", 429: "no_credits"}

    def request(self, domains: Sequence[str]) -> Request:
        return self._to(f"/v2/companies/find?domain={quote(domains[0], safe='')}")

    def _facts(self, body: Any) -> Facts | None:
        sizes = ("metrics.employeesCount", "metrics.employees")
        return read_facts(at(body, "data"), "name", "category.industry", "geo.country", *sizes)

    def _is_miss(self, response: Response) -> bool:
        # 451 is a company that opted out.
        return response.status in (404, 451) and b'"errors"' in response.body


VENDORS: dict[str, type[Vendor]] = {"http": Vendor, "apollo": Apollo, "pdl": PeopleDataLabs, "hunter": Hunter}


def _listed(value: Any) -> list[Any]:
    if not isinstance(value, list):
        raise ValueError("not a list")
    return value


def _unless_malformed(read: Callable[[], Answer]) -> Answer:
    try:
        return read()
    except ValueError:
        return PassingFault("malformed")
