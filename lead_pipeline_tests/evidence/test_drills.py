import pytest

from lead_pipeline.alerts import sending
from lead_pipeline.enrichment import vendors
from lead_pipeline.harness.drills import DRILLS, run_drill
from lead_pipeline.operations.recovery import catching_up
from lead_pipeline.outbox import policy
from lead_pipeline.outbox.faults import LastingFault
from lead_pipeline.outbox.transport import Transport
from lead_pipeline.sheet import courier, tabs
from lead_pipeline.sheet.presence import Presence


def no_quick_tries(patch):
    patch.setattr(vendors.Vendor, "_fault", lambda self, status, response: LastingFault(f"http_{status}"))


def no_pause_on_a_rate_limit(patch):
    patch.setattr(vendors.Vendor, "refusals", {})


def a_broken_reply_counts_as_not_found(patch):
    patch.setattr(vendors, "_unless_malformed", lambda read: None)


def a_timeout_goes_unnoticed(patch):
    call = Transport.call

    def as_if_complete(self, request):
        response = call(self, request)
        response.failure, response.status = None, 204
        return response

    patch.setattr(Transport, "call", as_if_complete)


def no_ceiling_on_the_ladder(patch):
    spend_try = policy._spend_try

    def for_ever(db, rt, these, *rest):
        db.execute(f"UPDATE outbox SET retries = 0 WHERE {these}")
        return spend_try(db, rt, these, *rest)

    patch.setattr(policy, "_spend_try", for_ever)


def no_look_before_an_append(patch):
    look_for = courier.look_for
    patch.setattr(courier, "look_for", lambda *given: Presence(look_for(*given).header, set(), True))


def no_wait_for_a_late_commit(patch):
    patch.setattr(tabs, "_GOOGLE_LATE_COMMIT_SECONDS", 1)


def no_alert_for_a_dead_letter(patch):
    patch.setattr(sending, "notice_troubles", lambda db, rt: None)


def no_journal_replay(patch):
    patch.setattr(catching_up.journal, "read", lambda *given: iter(()))


REMOVALS = [
    ("provider-500", no_quick_tries, "calls, and seconds waited between them: 1, 0"),
    ("provider-429", no_pause_on_a_rate_limit, "tries spent: 1"),
    ("provider-malformed", a_broken_reply_counts_as_not_found, "calls, and seconds waited between them: 1, 0"),
    ("provider-stall", a_timeout_goes_unnoticed, "calls, and seconds waited between them: 1, 0"),
    ("ladder", no_ceiling_on_the_ladder, "5, retrying"),
    ("kill", no_look_before_an_append, "32,868, 16,484"),
    ("lost-reply", no_wait_for_a_late_commit, "7, 5"),
    ("failed-append", no_alert_for_a_dead_letter, "alerts for Drill Owner: 0"),
    ("backup-restore", no_journal_replay, "states: NEEDS_APPROVAL"),
]


@pytest.mark.parametrize(("name", "remove", "symptom"), REMOVALS, ids=[removal[0] for removal in REMOVALS])
def test_a_drill_fails_without_its_safeguard(name, remove, symptom, monkeypatch, tmp_path):
    remove(monkeypatch)
    told = []

    assert not run_drill(name, tmp_path, lambda kind, sentence: told.append(f"{kind} {sentence}"))
    assert told[-1].startswith("FAILED") and symptom in told[-1], told


def test_every_drill_passes_and_leaves_the_data_folder_and_secrets_alone(pipeline, monkeypatch):
    def files():
        return {path: path.stat().st_mtime_ns for path in pipeline.data.rglob("*")}

    monkeypatch.setenv("LEAD_PIPELINE_GOOGLE_KEY", "the real one")
    before = files()
    drilled = pipeline.command("drill")

    assert drilled.returncode == 0 and drilled.stdout.count("PASSED") == len(DRILLS), drilled.stdout
    assert files() == before and {name for name, *_ in REMOVALS} == set(DRILLS)
    assert "Choose from: provider-500" in pipeline.command("drill", "fire").stderr
