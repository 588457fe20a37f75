import json

import pytest

from lead_pipeline.defs.rehearsal import run_on
from lead_pipeline.errors import PipelineError
from lead_pipeline.harness.hubspot import TOKEN, HubSpotStandIn
from lead_pipeline.harness.provider import ProviderStandIn
from lead_pipeline.operations.certification import gates
from lead_pipeline.operations.certification.basis import current_basis
from lead_pipeline.operations.certification.signing import recommend, sign
from lead_pipeline.operations.certification.statement import Disposition
from lead_pipeline.sheet import courier
from lead_pipeline.sheet.google import access, session
from lead_pipeline.sheet.presence import Presence
from lead_pipeline.store import audit
from lead_pipeline_tests.pipeline import SAMPLES


def examine(pipeline):
    return {finding.gate: finding for finding in gates.examine(pipeline.rt, run_on)}


def verdicts(findings):
    return {gate: finding.verdict for gate, finding in findings.items() if finding.verdict != "passed"}


def test_a_new_user_is_told_one_command_and_it_releases_their_leads(pipeline, google, inbox):
    key = pipeline.data / "google-key.json"
    with HubSpotStandIn() as hubspot, ProviderStandIn() as provider:
        secrets = f"LEAD_PIPELINE_GOOGLE_KEY='{key.read_text()}'\nLEAD_PIPELINE_HUBSPOT_TOKEN={TOKEN}\n"
        (pipeline.data / ".env").write_text(secrets)
        key.unlink()
        sales = f'[routing]\nurls = ["json://127.0.0.1:{inbox.port}/sales"]\n'
        pipeline.configure(
            f'{google.settings}{sales}[crm]\nkind = "hubspot"\nurl = "{hubspot.url}"\n{provider.settings()}'
        )
        assert "`lead-pipeline certify`" in pipeline.run(SAMPLES / "mixed.csv").held[0]
        inbox.messages.clear()
        provider.asked.clear()

        certified = pipeline.command("certify", input="\nDana Okoye\n")

        assert certified.returncode == 0 and certified.stdout.count("PASSED") == 5, certified
        assert "Deliveries waiting: 3" in certified.stdout
        assert "Leads" not in google.spreadsheets["tracking"] and "Updates" not in google.spreadsheets["tracking"]
        assert len(google.tab("Certification leads").records()) == 4
        assert (hubspot.contacts, provider.asked) == ({}, [])
        (alert,) = inbox.messages
        assert "Certification test" in alert and "Ops Lead" in alert
        assert len(pipeline.rows("FROM leads")) == 3 and (pipeline.data / ".env").read_text().startswith(secrets)
        pipeline.run()
        assert len(google.tab().records()) == 3

    assert pipeline.command("certify", "revoke", "--reason", " ").returncode == 1
    assert pipeline.command("certify", "revoke", "--reason", "Key leaked", "--signer", "Sam").returncode == 0
    shown = json.loads(pipeline.command("certify", "show", "--json").stdout)
    revocation, approval = shown["history"]
    assert (shown["state"], revocation["reason"], revocation["follows"]) == ("held", "Key leaked", approval["id"])
    assert (approval["signer"], approval["disposition"]) == ("Dana Okoye", "APPROVE_FOR_BUILD")
    assert pipeline.column("SELECT detail FROM audit WHERE event = 'certificate' ORDER BY audit_no") == [
        f"{approval['id']} APPROVE_FOR_BUILD",
        f"{revocation['id']} REVOKED",
    ]


def test_a_script_must_name_its_disposition_and_may_approve_what_is_unproven(pipeline):
    for options in (["--signer", "Dana", "--disposition", "YES"], ["--signer", "Dana"]):
        assert (refused := pipeline.command("certify", *options, input="")).returncode == 1
    assert "UNPROVEN  An alert" in refused.stdout and pipeline.rows("FROM certificates") == []

    assert pipeline.command("certify", "--signer", "Dana", "--disposition", "APPROVE_FOR_BUILD").returncode == 0
    assert "APPROVE_FOR_BUILD by Dana (HOLD_FOR_EVIDENCE was recommended)" in pipeline.command("certify", "show").stdout


def test_a_read_only_share_and_a_dead_alert_url_fail_and_cannot_be_approved(pipeline, google, inbox):
    google.access = "viewer"
    inbox.answer = lambda request: None

    findings = examine(pipeline)

    assert verdicts(findings) == {
        gates.DRY_RUN: "failed", gates.REPEAT: "unproven", gates.ACCESS: "unproven", gates.ALERT: "failed",
    }  # fmt: skip
    assert "as an Editor" in findings[gates.DRY_RUN].seen and recommend([*findings.values()]) == "REVISE"
    with pytest.raises(PipelineError, match="while a test fails"):
        sign(pipeline.rt, current_basis(pipeline.rt), [*findings.values()], "Dana", Disposition.APPROVE_FOR_BUILD)
    assert pipeline.rows("FROM certificates") == []


def test_each_gate_fails_without_its_safeguard(pipeline, google, monkeypatch):
    look_for = courier.look_for
    monkeypatch.setattr(courier, "look_for", lambda *given: Presence(look_for(*given).header, set(), True))
    monkeypatch.setattr(audit, "record_each", lambda *given: None)
    monkeypatch.setattr(
        session, "is_append_only", lambda method, url, body: method == "PUT" or access.is_append_only(method, url, body)
    )

    findings = examine(pipeline)

    assert verdicts(findings) == {gates.AUDIT: "failed", gates.REPEAT: "failed", gates.ACCESS: "failed"}
    assert findings[gates.ACCESS].seen == "The Google client would overwrite a cell."
