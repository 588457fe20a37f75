import json
from dataclasses import replace

import pytest

from lead_pipeline.alerts.sending import send_alerts
from lead_pipeline.enrichment.step import enrich_pending
from lead_pipeline.harness.hubspot import TOKEN, HubSpotStandIn
from lead_pipeline.intake.file_queue import queue_copy
from lead_pipeline.intake.files import read_table
from lead_pipeline.intake.imports import take_files
from lead_pipeline.intake.rejected_rows import report_finished_imports
from lead_pipeline.intake.validating import validate_pending
from lead_pipeline.operations.certification import basis, concerns, enforce
from lead_pipeline.operations.certification.signing import revoke, sign
from lead_pipeline.operations.certification.statement import Disposition
from lead_pipeline.operations.recovery.backup import take_backup
from lead_pipeline.operations.recovery.restore import restore
from lead_pipeline.operations.workload import has_work
from lead_pipeline.routing.step import route_pending
from lead_pipeline.scoring.step import score_pending
from lead_pipeline.sheet.delivery import deliver_rows
from lead_pipeline_tests.certified import certify


def take(pipeline, *names, rt=None):
    """A run's steps without Dagster, as a dozen triggers need several runs each."""
    rt = rt or pipeline.rt.in_lane("bulk")
    if names:
        rows = "".join(f"{name}@firm.example,Firm,9,Retail\n" for name in names)
        queue_copy(rt, pipeline.file("Email,Company,Employees,Industry\n" + rows), "files")
    take_files(rt)
    validate_pending(rt)
    enrich_pending(rt, read_table)
    report_finished_imports(rt)
    for step in (score_pending, route_pending, enforce, deliver_rows, send_alerts):
        step(rt)


def in_sheet(google, **where):
    return [row["email"].partition("@")[0] for row in google.tab(**where).records()]


def holds(pipeline):
    enforce(pipeline.rt)
    return pipeline.column("SELECT service FROM services WHERE held_reason IS NOT NULL ORDER BY 1")


def about(inbox, words):
    return [message for message in inbox.messages if words in message]


def edit_rules(pipeline, *_):
    with (pipeline.data / "rules.toml").open("a") as rules:
        rules.write('\n[[intent]]\nwhen = "true"\npoints = 1\nreason = "Everyone"\n')


def dead_letter(pipeline, google, among):
    """One lead of so many is refused by the sheet, and goes through on a retry."""
    pipeline.clock.advance(minutes=1)
    google.refuses = lambda row: "n0@firm.example" in row
    take(pipeline, *(f"n{number}" for number in range(among)))
    google.refuses = lambda row: False
    pipeline.clock.advance(minutes=6)
    take(pipeline)


TRIGGERS = {
    "the rules changed": edit_rules,
    "the intakes changed": lambda p, google, _: p.configure(google.settings + '[intakes.files]\nrequired = ["email"]'),
    "the providers changed": lambda p, google, _: p.configure("providers = []\n" + google.settings),
    "a new major version": lambda p, _, monkeypatch: monkeypatch.setattr(basis, "product_version", lambda: "7.0.0"),
    "1 of the 49 leads of the week": lambda p, google, _: dead_letter(p, google, among=49),
    "its term ended": lambda p, *_: p.clock.advance(days=184),
}


@pytest.mark.parametrize("cause", TRIGGERS)
def test_expiry_warns_then_holds_and_a_new_certificate_releases_once(pipeline, google, inbox, monkeypatch, cause):
    pipeline.clock.advance(days=7 - pipeline.clock.now().weekday(), hours=1 - pipeline.clock.now().hour)
    certify(pipeline)
    TRIGGERS[cause](pipeline, google, monkeypatch)
    take(pipeline)
    (warning,) = about(inbox, "certificate")
    assert cause in warning and "Ops Lead" in warning and "`lead-pipeline certify`" in warning
    with (rt := pipeline.rt).transaction() as db:
        assert cause in concerns(db, rt)[0][0]
    earlier = in_sheet(google)

    pipeline.clock.advance(days=13, hours=23)
    take(pipeline, "ann")
    assert in_sheet(google) == [*earlier, "ann"] and about(inbox, "certificate") == [warning]

    pipeline.clock.advance(hours=1)
    requests = len(google.requests)
    take(pipeline, "bob")
    take(pipeline, "cat")
    assert len(google.requests) == requests and len(about(inbox, "Deliveries are held")) == 1
    assert pipeline.lead("cat@firm.example")["lead_score"] is not None
    assert not has_work(pipeline.rt.in_lane("bulk"))

    certify(pipeline)
    assert has_work(pipeline.rt.in_lane("bulk"))
    take(pipeline)
    take(pipeline)
    assert in_sheet(google) == [*earlier, "ann", "bob", "cat"] and not holds(pipeline)
    pipeline.assert_reconciles()


def test_what_changes_nothing_of_substance_expires_nothing(pipeline, google, inbox):
    certify(pipeline)
    dead_letter(pipeline, google, among=50)  # 2%, and no more
    google.always = "server_error"  # the harness's own faults are marked as induced
    take(pipeline, "ann")
    for _ in range(3):
        pipeline.clock.advance(minutes=4)
        take(pipeline)
    assert pipeline.column("SELECT induced FROM dead_letters") == [True]
    with (pipeline.data / "rules.toml").open("a") as rules:
        rules.write("# a comment\n")
    pipeline.configure(google.settings + 'columns = ["email"]\n[intakes.files]\nroute = false\n')
    pipeline.clock.advance(days=180)
    assert not holds(pipeline) and pipeline.column("SELECT expired_at FROM certificates") == [None]


def test_undoing_a_change_restores_the_certificate_and_new_terms_need_a_signature(pipeline, google):
    certify(pipeline)
    rules = (pipeline.data / "rules.toml").read_text()
    edit_rules(pipeline)
    pipeline.configure(google.settings + "[certification]\ngrace_days = 90\n")
    assert not holds(pipeline)
    pipeline.clock.advance(days=14)
    assert holds(pipeline) == ["sheet"]
    (pipeline.data / "rules.toml").write_text(rules)
    assert not holds(pipeline)

    certify(pipeline)
    edit_rules(pipeline)
    assert not holds(pipeline)
    pipeline.clock.advance(days=89)
    assert not holds(pipeline)


def test_a_new_destination_or_any_other_disposition_holds_at_once(pipeline, google):
    take(pipeline, "ann")
    assert google.requests == []
    certify(pipeline)
    take(pipeline)
    stale = pipeline.rt.in_lane("bulk")
    google.spreadsheets["other"] = {}
    pipeline.configure(moved := google.connect(pipeline.data, "other"))
    take(pipeline, "bob")
    assert google.spreadsheets["other"] == {}
    certify(pipeline)
    take(pipeline, rt=stale)  # a long run that began before the move
    take(pipeline)
    assert (in_sheet(google), in_sheet(google, spreadsheet="other")) == (["ann"], ["bob"])

    pipeline.configure(moved + '[crm]\nkind = "webhook"\nurl = "http://127.0.0.1:9/crm"')
    assert holds(pipeline) == ["crm", "sheet"]
    for disposition in Disposition:
        sign(pipeline.rt, basis.current_basis(pipeline.rt), [], "Dana", disposition)
        assert holds(pipeline) == ([] if disposition == "APPROVE_FOR_BUILD" else ["crm", "sheet"])
    certify(pipeline)
    pipeline.rows("UPDATE certificates SET statement = replace(statement, '\"grace_days\":14', '\"grace_days\":99')")
    assert holds(pipeline) == ["crm", "sheet"]
    pipeline.configure("")
    assert not holds(pipeline)


def test_a_revocation_stops_a_run_between_two_batches(pipeline, google):
    certify(pipeline)

    def revoke_after_a_batch(activity, count):
        if activity.startswith("Appending"):
            revoke(pipeline.rt, "Dana", "The key may have leaked")

    rt = replace(pipeline.rt.in_lane("bulk"), progress=revoke_after_a_batch)
    take(pipeline, *(f"n{number}" for number in range(2600)), rt=rt)
    assert 0 < len(in_sheet(google)) < 2600
    certify(pipeline)
    take(pipeline)
    assert len(in_sheet(google)) == len(set(in_sheet(google))) == 2600


def test_real_runs_hold_the_crm_while_the_local_sheet_goes_on(pipeline):
    with HubSpotStandIn() as hubspot:
        (pipeline.data / ".env").write_text(f"LEAD_PIPELINE_HUBSPOT_TOKEN={TOKEN}\n")
        pipeline.configure(f'[intakes.files]\nroute = true\n[crm]\nkind = "hubspot"\nurl = "{hubspot.url}"\n')
        report = pipeline.run(pipeline.many_leads(3))
        assert "`lead-pipeline certify`" in report.held[0] and not report.needs_attention
        assert (len(pipeline.sheet()), hubspot.calls) == (3, [])
        certify(pipeline)
        assert not pipeline.run().held
        assert len(hubspot.contacts) == 3


def test_a_restore_brings_back_what_was_signed_and_when_it_expired(pipeline, google):
    backup = take_backup(pipeline.rt)
    certify(pipeline)
    revoke(pipeline.rt, "Dana", "Policy")
    certify(pipeline)
    edit_rules(pipeline)
    enforce(pipeline.rt)
    pipeline.clock.advance(days=14)
    before, journal = pipeline.rows("FROM certificates"), (pipeline.data / "journal.jsonl").read_text()

    restore(pipeline.rt.folder, backup, pipeline.clock)

    assert pipeline.rows("FROM certificates") == before and holds(pipeline) == ["sheet"]
    assert (pipeline.data / "journal.jsonl").read_text() == journal
    assert [json.loads(row["statement"])["signer"] for row in before] == ["Test operator", "Dana", "Test operator"]


def test_a_restore_sends_nothing_under_a_certificate_that_was_revoked_since(pipeline, google):
    certify(pipeline)
    backup = take_backup(pipeline.rt)
    pipeline.clock.advance(minutes=1)
    queue_copy(pipeline.rt, pipeline.many_leads(2), "files")
    pipeline.clock.advance(minutes=1)
    revoke(pipeline.rt, "Dana", "The sheet was shared with the wrong people")
    take(pipeline)

    restore(pipeline.rt.folder, backup, pipeline.clock)

    assert len(pipeline.rows("FROM leads")) == 2 and in_sheet(google) == []
