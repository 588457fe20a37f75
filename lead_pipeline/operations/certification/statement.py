"""What an operator signs."""

from datetime import datetime
from enum import StrEnum
from hashlib import sha256

from pydantic import BaseModel, ConfigDict


class Disposition(StrEnum):
    APPROVE_FOR_BUILD = "APPROVE_FOR_BUILD"
    HOLD_FOR_EVIDENCE = "HOLD_FOR_EVIDENCE"
    REVISE = "REVISE"
    REJECT = "REJECT"


class Verdict(StrEnum):
    PASSED = "passed"
    UNPROVEN = "unproven"  # it could not be tested, and the operator may know better
    FAILED = "failed"


class _Record(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)


class Finding(_Record):
    gate: str
    verdict: Verdict
    seen: str


class Basis(_Record):
    """What a certificate is for. Settings are kept as digests, because a URL may hold a secret."""

    destinations: dict[str, str]  # by service
    rules: str | None
    intakes: str
    providers: str
    major_version: str


class Terms(_Record):
    valid_until: datetime
    grace_days: int
    max_dead_letter_rate: float


class Statement(_Record):
    """A disposition or, without one, a revocation."""

    signed_at: datetime
    signer: str
    reason: str | None = None
    follows: str | None = None  # the id of the statement before it
    disposition: Disposition | None = None
    recommendation: Disposition | None = None
    findings: tuple[Finding, ...] = ()
    basis: Basis | None = None
    terms: Terms | None = None

    @property
    def action(self) -> str:
        return self.disposition or "REVOKED"


def digest(text: str) -> str:
    return sha256(text.encode()).hexdigest()[:20]
