"""Reading rules.toml."""

from functools import lru_cache
from pathlib import Path

from lead_pipeline.alerts.raising import raise_alert
from lead_pipeline.errors import SettingsError
from lead_pipeline.runtime import Runtime
from lead_pipeline.scoring.queries import fit_inputs, intent_inputs, ranking_inputs
from lead_pipeline.scoring.rules import Rules
from lead_pipeline.settings.toml_file import parse_toml, read_text, read_toml
from lead_pipeline.store.conditions import empty_store, problem_with
from lead_pipeline.store.disk import write_atomically
from lead_pipeline.store.folder import DataFolder
from lead_pipeline.store.lead_view import EVERY_LEAD

_LAST_GOOD = ".last-good-rules.toml"
_NO_RULES = Rules(intent=())
# What each list of rules can see. It doesn't depend on the rules before it.
_INPUTS = {
    ("intent",): intent_inputs("answers"),
    ("fit", "disqualify"): fit_inputs(_NO_RULES, EVERY_LEAD),
    ("segment", "confidence", "priority"): ranking_inputs(_NO_RULES, fit_inputs(_NO_RULES, EVERY_LEAD)),
}


def load_rules(path: Path) -> Rules:
    """Raises SettingsError with the line and the cause."""
    return _check(read_text(path), path.name)


def last_good_rules(folder: DataFolder) -> tuple[Rules, SettingsError | None]:
    """rules.toml or, with what is wrong with it, the last version that was good. It doesn't touch the store."""
    kept = folder / _LAST_GOOD
    try:
        text = read_text(folder.rules)
        if not kept.exists() or read_text(kept) != text:
            _check(text, folder.rules.name)
            write_atomically(kept, text.encode())
        return parse_toml(text, folder.rules.name, Rules), None
    except SettingsError as problem:
        if not kept.exists():
            raise
        return read_toml(kept, Rules), problem


def rules_problem(folder: DataFolder) -> str | None:
    """What is wrong with rules.toml, if anything."""
    try:
        problem = last_good_rules(folder)[1]
    except SettingsError as raised:
        problem = raised
    return str(problem) if problem else None


def rules_in_force(rt: Runtime) -> Rules:
    """The last good rules. If rules.toml is broken, the owner is told once for each way that it is broken."""
    rules, problem = last_good_rules(rt.folder)
    if problem:
        with rt.transaction() as db:
            raise_alert(
                db,
                rt,
                cause=f"rules broken since {rules.version}: {problem}",
                title="rules.toml is broken",
                advice=f"{problem} The last good rules stay in force until it is fixed.",
            )
    return rules


@lru_cache(maxsize=8)
def _check(text: str, file_name: str) -> Rules:
    rules = parse_toml(text, file_name, Rules)
    with empty_store() as db:
        for lists, inputs in _INPUTS.items():
            db.execute(f"CREATE OR REPLACE TABLE lead AS {inputs}")
            for name in lists:
                for number, rule in enumerate(getattr(rules, name), 1):
                    if problem := problem_with(db, rule.when, "lead"):
                        line = _line_of(text, name, number)
                        raise SettingsError(f"{file_name}, {line}{name} rule {number}: {problem.rstrip('.')}.")
    return rules


def _line_of(text: str, name: str, number: int) -> str:
    lines = ["".join(line.split()) for line in text.splitlines()]
    starts = [at for at, line in enumerate(lines) if line.startswith(f"[[{name}]]")]
    if len(starts) < number:
        return ""
    start = starts[number - 1]
    return f"line {next((at for at in range(start, len(lines)) if lines[at].startswith('when=')), start) + 1}, "
