"""Reading rules.toml."""

from pathlib import Path

from lead_pipeline.alerts.raising import raise_alert
from lead_pipeline.errors import SettingsError
from lead_pipeline.runtime import Runtime
from lead_pipeline.scoring.checking import check_rules, parse_rules
from lead_pipeline.scoring.rules import Rules
from lead_pipeline.settings.toml_file import read_text
from lead_pipeline.store.disk import write_atomically
from lead_pipeline.store.folder import DataFolder

_LAST_GOOD = ".last-good-rules.toml"
# Holds the time at which rules.toml was found broken, so that a mistake that comes back is reported again.
_BROKEN = ".rules-broken-since"


def load_rules(path: Path) -> Rules:
    """Raises SettingsError with the line and the cause."""
    return check_rules(read_text(path), path.name)


def last_good_rules(folder: DataFolder) -> tuple[Rules, SettingsError | None]:
    """rules.toml or, with what is wrong with it, the last version that was good. It doesn't touch the store."""
    kept = folder / _LAST_GOOD
    try:
        text = read_text(folder.rules)
        if not kept.exists() or read_text(kept) != text:
            check_rules(text, folder.rules.name)
            write_atomically(kept, text.encode())
        (folder / _BROKEN).unlink(missing_ok=True)
        return parse_rules(text, folder.rules.name), None
    except SettingsError as problem:
        if not kept.exists():
            raise
        return parse_rules(read_text(kept), kept.name), problem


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
        marker = rt.folder / _BROKEN
        try:
            since = marker.read_text()
        except FileNotFoundError:
            write_atomically(marker, (since := rt.clock.now().isoformat()).encode())
        with rt.transaction() as db:
            raise_alert(
                db,
                rt,
                cause=f"rules broken since {since}: {problem}",
                title="rules.toml is broken",
                advice=f"{problem} The last good rules stay in force until it is fixed.",
            )
    return rules
