"""Finding what is wrong with a rules file, and on which line."""

import re
import tomllib
from collections.abc import Sequence
from functools import lru_cache

from pydantic import ValidationError

from lead_pipeline.errors import SettingsError
from lead_pipeline.scoring.queries import SUBMITTED, fit_inputs, intent_inputs, ranking_inputs
from lead_pipeline.scoring.rules import Rules
from lead_pipeline.store.conditions import empty_store, problem_with
from lead_pipeline.store.lead_view import EVERY_LEAD

_NO_RULES = Rules(intent=())
# What each list of rules can see. It doesn't depend on the rules before it.
_INPUTS = {
    ("intent",): intent_inputs(f"(SELECT {SUBMITTED} FROM answers)"),
    ("fit", "disqualify"): fit_inputs(_NO_RULES, EVERY_LEAD),
    ("segment", "confidence", "priority"): ranking_inputs(_NO_RULES, fit_inputs(_NO_RULES, EVERY_LEAD)),
}
_CAUSES = {
    "extra_forbidden": "unknown key",
    "missing": "it is missing",
    "tuple_type": "its rules go under headings with double brackets, such as [[intent]]",
}
_CURLY_QUOTES = re.compile("[“”„‘’]")


@lru_cache(maxsize=8)
def check_rules(text: str, file_name: str) -> Rules:
    """The rules, once each condition has been tried on an empty store. Raises SettingsError."""
    rules = parse_rules(text, file_name)
    with empty_store() as db:
        for lists, inputs in _INPUTS.items():
            db.execute(f"CREATE OR REPLACE TABLE lead AS {inputs}")
            for name in lists:
                for index, rule in enumerate(getattr(rules, name)):
                    if problem := problem_with(db, rule.when, "lead"):
                        raise _refusal(
                            text, file_name, (name, index, "when"), problem.rstrip(".") + _pasting_hint(rule.when)
                        )
    return rules


@lru_cache(maxsize=8)
def parse_rules(text: str, file_name: str) -> Rules:
    try:
        return Rules.model_validate(tomllib.loads(text))
    except tomllib.TOMLDecodeError as error:
        at = re.search(r"at line (\d+)", str(error))
        hint = _pasting_hint(text.split("\n")[int(at[1]) - 1]) if at else ""
        raise SettingsError(f"{file_name} is not valid TOML: {error}{hint}.") from None
    except RecursionError:
        raise SettingsError(f"{file_name} is nested too deeply to be a rules file.") from None
    except ValidationError as error:
        # A misspelt key is also a missing one, and the misspelling is the cause.
        problem = min(error.errors(), key=lambda problem: problem["type"] != "extra_forbidden")
        cause = _CAUSES.get(problem["type"], problem["msg"].removeprefix("Value error, "))
        raise _refusal(text, file_name, problem["loc"], cause) from None


def _pasting_hint(line: str) -> str:
    """What a word processor or a chat window leaves in pasted text, and nobody sees."""
    if _CURLY_QUOTES.search(line):
        return ". Replace the curly quotes by straight ones"
    return ". The line has a non-breaking space: type its spaces again" if "\u00a0" in line else ""


def _refusal(text: str, file_name: str, place: Sequence[str | int], cause: str) -> SettingsError:
    line = _line_of(text, place)
    named = "".join(f" rule {part + 1}" if isinstance(part, int) else f", {part}" for part in place)
    return SettingsError(f"{file_name}{f', line {line}' if line else ''}{named}: {cause.rstrip('.')}.")


def _line_of(text: str, place: Sequence[str | int]) -> int | None:
    """The line of a key such as ("intent", 2, "when"), else of its table. tomllib keeps no positions."""
    lines = [re.sub(r"""[\s"']""", "", line) for line in text.split("\n")]
    table, key = place[0], place[-1]
    index = next((part for part in place if isinstance(part, int)), 0)
    starts = [at for at, line in enumerate(lines) if line.startswith((f"[[{table}]]", f"[{table}]", f"{table}="))]
    if not starts:
        return None
    start = starts[min(index, len(starts) - 1)]
    for at in range(start + 1, len(lines)):
        if lines[at].startswith("["):
            break
        if lines[at].startswith(f"{key}="):
            return at + 1
    return start + 1
