"""What rules.toml may say."""

from hashlib import sha256
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, field_validator, model_validator

from lead_pipeline.settings.section import Section


def _as_one_line(text: str) -> str:
    if not text.strip():
        raise ValueError("it is blank")
    return " ".join(text.split())


Line = Annotated[str, AfterValidator(_as_one_line)]
# "; " separates the reasons of a score.
Reason = Annotated[Line, AfterValidator(lambda text: text.replace(";", ","))]
MOST_RULES_IN_A_LIST = 200


class Rule(Section):
    when: str


class Points(Rule):
    reason: Reason
    points: int = Field(ge=-1000, le=1000)
    junk: bool = False

    @property
    def label(self) -> str:
        """How the rule shows among a score's reasons."""
        return f"{self.reason} ({self.points:+d})"


class Disqualifier(Rule):
    reason: Reason


class Segment(Rule):
    name: Line


class Priority(Rule):
    name: Literal["P1", "P2", "P3", "P4"]


class Confidence(Rule):
    value: float = Field(ge=0, le=1)


class Tiers(Section):
    hot: int = 70
    warm: int = 40

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.warm > self.hot:
            raise ValueError("warm is above hot")
        return self


class Review(Section):
    below: float = Field(default=0.5, ge=0, le=1)


class Rules(Section):
    tiers: Tiers = Field(default_factory=Tiers)
    intent: tuple[Points, ...]
    fit: tuple[Points, ...] = ()
    disqualify: tuple[Disqualifier, ...] = ()
    segment: tuple[Segment, ...] = ()
    confidence: tuple[Confidence, ...] = ()
    priority: tuple[Priority, ...] = ()
    review: Review = Field(default_factory=Review)

    @field_validator("intent", "fit", "disqualify", "segment", "confidence", "priority")
    @classmethod
    def _not_too_many(cls, rules: tuple[Rule, ...]) -> tuple[Rule, ...]:
        if len(rules) > MOST_RULES_IN_A_LIST:
            raise ValueError(f"more than {MOST_RULES_IN_A_LIST} rules; join similar ones with IN (...) or OR")
        return rules

    @property
    def version(self) -> str:
        """Changes with what the rules say, not with their comments or layout."""
        return sha256(self.model_dump_json().encode()).hexdigest()[:12]
