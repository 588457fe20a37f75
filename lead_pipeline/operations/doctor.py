"""Checking the set-up, and saying how to fix each fault."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from lead_pipeline.alerts import channels
from lead_pipeline.alerts.advice import advice_for
from lead_pipeline.alerts.quiet import silence_libraries
from lead_pipeline.enrichment import providers
from lead_pipeline.enrichment.companies_file import load_companies
from lead_pipeline.errors import PipelineError
from lead_pipeline.intake.files import read_table
from lead_pipeline.operations.certification.basis import destinations
from lead_pipeline.operations.certification.standing import ADVICE, read_standing
from lead_pipeline.operations.watchdog import free_mb
from lead_pipeline.outbox.faults import Fault
from lead_pipeline.routing import crm
from lead_pipeline.runtime import Runtime, open_runtime
from lead_pipeline.scoring.loading import rules_problem
from lead_pipeline.sheet.checkup import Checkup, check_sheet
from lead_pipeline.store import sql

_MOST_NAMED = 10


def examine(data: Path | None, *, send_test: bool) -> Iterator[tuple[str, Checkup]]:
    """Each part's name and what was found. One part's fault doesn't stop the others from being checked."""
    silence_libraries()
    try:
        rt = open_runtime(data)
    except PipelineError as error:
        yield "settings and store", Checkup([str(error)], ["The rest can be checked once this is fixed."])
        return
    yield "settings and store", Checkup()
    parts: dict[str, Callable[[Runtime], Checkup]] = {
        "data folder": _folder,
        "rules": lambda rt: Checkup([problem] if (problem := rules_problem(rt.folder)) else []),
        "company facts": _company_facts,
        "sheet": check_sheet,
        "routing and CRM": lambda rt: Checkup(crm.setup_problems(rt)),
        "certificate": _certificate,
        "alerts": partial(_alerts, send_test=send_test),
    }
    for name, check in parts.items():
        try:
            found = check(rt)
        except PipelineError as error:
            found = Checkup([str(error)])
        yield name, found


def _folder(rt: Runtime) -> Checkup:
    found, root = Checkup(), rt.folder.root
    if root.stat().st_mode & 0o007:
        found.problems.append(f"Other users of this machine can open it. Run `chmod 700 {root}`.")
    if (free := free_mb(rt.folder)) < rt.settings.alerts.least_free_mb:
        found.problems.append(f"Only {free:,} MB are free on its disk. Free some space, such as old backups.")
    return found


def _company_facts(rt: Runtime) -> Checkup:
    found = Checkup(providers.setup_problems(rt))
    with rt.transaction() as db:
        paused = sql.tally(db, "SELECT service, pause_reason FROM services WHERE paused_since IS NOT NULL")
    for service, reason in paused.items():
        if service.startswith("provider"):
            advice = advice_for(reason, rt.settings) or "Check that it is up and can be reached from this machine."
            found.problems.append(f"{service} is paused ({reason}). {advice} Then run `lead-pipeline replay --all`.")
    if any(provider.kind != "file" for provider in rt.settings.providers):
        found.notes.append("No provider was called, because a call may cost a credit.")
    if unreadable := load_companies(rt, read_table).unreadable:
        found.problems.append(
            f"companies.csv has cells that are left out. Correct {', '.join(unreadable[:_MOST_NAMED])}."
        )
    return found


def _certificate(rt: Runtime) -> Checkup:
    if not destinations(rt):
        return Checkup()
    with rt.transaction() as db:
        problem = read_standing(db, rt).problem
    return Checkup([f"{problem} {ADVICE}"] if problem else [])


def _alerts(rt: Runtime, *, send_test: bool) -> Checkup:
    alerts, found = rt.settings.alerts, Checkup()
    if not alerts.urls:
        found.notes.append(f"They go only to {rt.folder / channels.LOG}. To be told, add urls under [alerts].")
    for number, url in enumerate(alerts.urls, start=1):
        # The rest of a URL may be a credential.
        name = url if url.startswith("env:") else f"URL {number} under [alerts]"
        if not channels.resolve(rt, url):
            found.problems.append(f"{name} is not set. Put it in {rt.folder / '.env'}.")
            continue
        try:
            channels.load(rt, url)
            if send_test:
                channels.notify(
                    rt, url, *channels.worded(rt, "A test from doctor", "Alerts reach you. Nothing is wrong.")
                )
                found.notes.append(f"A test message was sent to {name}. Check that {alerts.owner} got it.")
        except Fault as fault:
            found.problems.append(
                f"{name} did not take a test message. Check its host and token, and that this machine can reach it."
                if fault.code == "notification_failed"
                else f"{name} is not a URL that Apprise knows. docs/alerts.md has examples."
            )
    if alerts.heartbeat_url and not (channels.resolve(rt, alerts.heartbeat_url) or "").startswith("http"):
        found.problems.append(f"heartbeat_url is {alerts.heartbeat_url}. Set that to a URL in {rt.folder / '.env'}.")
    return found
