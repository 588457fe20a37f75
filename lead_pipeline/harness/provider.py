"""A local company-facts provider that answers in each vendor's shape, and fails on demand."""

from collections.abc import Mapping
from dataclasses import replace
from zlib import crc32

from lead_pipeline.clock import Clock
from lead_pipeline.errors import PipelineError
from lead_pipeline.harness import provider_shapes as shapes
from lead_pipeline.harness.server import Reply, Request, StandIn
from lead_pipeline.outbox.faults import INDUCED_HEADER

MODES = ("clean", "500", "429", "malformed", "stall", "no_credits", "bad_key", "not_found")
KEY = "stand-in-key"
_INDUSTRIES = ("Software", "Logistics", "Machinery", "Financial services")
_COUNTRIES = ("United States", "Germany", "United Kingdom")


class ProviderStandIn(StandIn):
    """Set `mode` at any time, or `modes[domain]` for the calls that name one domain.

    It knows `companies` if they are given. Otherwise it makes up facts, but only for `.example` domains, so that
    nothing invented can end up on a real lead.
    """

    def __init__(
        self,
        mode: str = "clean",
        *,
        companies: Mapping[str, shapes.Company] | None = None,
        latency_seconds: float = 0,
        clock: Clock | None = None,
        port: int = 0,
    ) -> None:
        self.mode = mode
        self.modes: dict[str, str] = {}
        self.companies = companies
        self.latency_seconds = latency_seconds
        self.retry_after_seconds = 120
        self.clock = clock or Clock()
        self.port = port
        self.requests: list[Request] = []
        self.asked: list[str] = []  # every domain of every call, in order

    @property
    def mode(self) -> str:
        return self._mode

    @mode.setter
    def mode(self, mode: str) -> None:
        self._mode = _known(mode)

    def settings(self, kind: str = "http") -> str:
        """A [[providers]] table for settings.toml. More keys can follow it. A vendor's kind needs KEY as its secret."""
        url = f"{self.url}/companies/{{domain}}" if kind == "http" else self.url
        return f'[[providers]]\nkind = "{kind}"\nurl = "{url}"\n'

    def answer(self, request: Request) -> Reply:
        try:
            if request.method == "POST" and request.path.startswith("/mode/"):
                self.mode = request.path.removeprefix("/mode/")
                return Reply(200, {"mode": self.mode})
            if not (asked := shapes.read_request(request)):
                return Reply(400, {"error": "No provider has this endpoint."})
            chosen = [*request.query.get("mode", ()), *(self.modes[d] for d in asked.domains if d in self.modes)]
            mode = _known(chosen[0]) if chosen else self.mode
        except PipelineError as error:
            return Reply(400, {"error": str(error)})
        except (ValueError, LookupError, TypeError):
            return Reply(400, {"error": "The body is not what this endpoint takes."})
        self.requests.append(request)
        self.asked += asked.domains
        if self.latency_seconds:
            self.stall(self.latency_seconds)
        reply = self._reply(mode if asked.kind == "http" or asked.key == KEY else "bad_key", asked)
        return replace(reply, headers={**reply.headers, INDUCED_HEADER: mode})

    def _reply(self, mode: str, asked: shapes.Asked) -> Reply:
        match mode:
            case "500":
                return Reply(500, {"error": "Internal server error."})
            case "429":
                return shapes.too_fast(asked.kind, self.clock.now(), self.retry_after_seconds)
            case "malformed":
                return Reply(200, '{"name": "Cut off in the mid')
            case "stall":
                return Reply(200, {}, stalls=True)
            case "no_credits":
                return shapes.no_credits(asked.kind)
            case "bad_key":
                return shapes.bad_key(asked.kind)
            case "not_found":
                return asked.answer(lambda domain: None)
        return asked.answer(made_up if self.companies is None else self.companies.get)


def made_up(domain: str) -> shapes.Company | None:
    """The same facts for a domain every time."""
    if not domain.endswith(".example"):
        return None
    number = crc32(domain.encode())
    return {
        "name": domain.removesuffix(".example").title(),
        "industry": _INDUSTRIES[number % len(_INDUSTRIES)],
        "employee_count": 51 + number % 900,
        "country": _COUNTRIES[number % len(_COUNTRIES)],
    }


def _known(mode: str) -> str:
    if mode not in MODES:
        raise PipelineError(f"There is no mode {mode!r}. The modes are: {', '.join(MODES)}.")
    return mode
