"""The conversation that `certify` has with the operator."""

import getpass
import sys
import textwrap
from collections.abc import Callable
from typing import TypeVar

from lead_pipeline.cli.output import complain, say
from lead_pipeline.errors import PipelineError
from lead_pipeline.operations.certification.basis import current_basis
from lead_pipeline.operations.certification.register import Certificate
from lead_pipeline.operations.certification.signing import checked, recommend, sign
from lead_pipeline.operations.certification.statement import Disposition, Finding
from lead_pipeline.runtime import Runtime

Answer = TypeVar("Answer")


def examine_and_sign(rt: Runtime, signer: str | None, typed_disposition: str | None, reason: str | None) -> None:
    # Mistakes in the options come out before the tests, which take a while and send an alert.
    signer, reason = signer and checked("signer", signer), reason and checked("reason", reason)
    disposition = _disposition(typed_disposition) if typed_disposition else None

    from lead_pipeline.defs.rehearsal import run_on
    from lead_pipeline.operations.certification.gates import examine

    say("Testing with made-up leads. Your own tabs and your CRM are only read.\n")
    tested, findings = current_basis(rt), []
    for finding in examine(rt, run_on):
        findings.append(finding)
        _print_finding(finding)
    say(f"\nRecommended: {(recommended := recommend(findings))}")
    if not disposition:
        say(f"Sign one of {', '.join(Disposition)}. Any but the first holds outside deliveries.")
        # Enter alone never stops a pipeline that is running.
        default = recommended if recommended == Disposition.APPROVE_FOR_BUILD else ""
        disposition = _ask(f"Disposition{default and f' [{default}]'}", lambda typed: _disposition(typed or default))
    signer = signer or _ask("Your name, as signature", lambda typed: checked("signer", typed))
    certificate_id = sign(rt, tested, findings, signer, disposition, reason)
    say(f"Recorded {disposition} as {certificate_id}, signed by {signer}.")


def print_certificate(certificate: Certificate) -> None:
    if (signed := certificate.statement) is None:
        return say(f"\n{certificate.certificate_id}: altered after it was signed")
    against = f" ({signed.recommendation} was recommended)" if signed.recommendation != signed.disposition else ""
    when = f"{signed.signed_at:%Y-%m-%d %H:%M} UTC"
    say(f"\n{when}  {signed.action} by {signed.signer}{against}  {certificate.certificate_id}")
    if signed.reason:
        say(f"Reason: {signed.reason}")
    for finding in signed.findings:
        _print_finding(finding)
    return None


def account_name() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no name
        return "unknown"


def _print_finding(finding: Finding) -> None:
    say(f"{finding.verdict.upper():<9} {finding.gate}")
    indent = " " * 10
    say(
        textwrap.fill(
            finding.seen,
            110,
            initial_indent=indent,
            subsequent_indent=indent,
            break_long_words=False,
            break_on_hyphens=False,
        )
    )


def _disposition(typed: str) -> Disposition:
    try:
        return Disposition(typed.strip().upper())
    except ValueError:
        raise PipelineError(f"The disposition must be one of {', '.join(Disposition)}. Nothing was recorded.") from None


def _ask(question: str, read: Callable[[str], Answer]) -> Answer:
    while True:
        try:
            return read(input(f"{question}: ").strip())
        except EOFError:
            raise PipelineError("\nNothing was signed. In a script, give --signer and --disposition.") from None
        except PipelineError as error:
            if not sys.stdin.isatty():
                raise
            complain(str(error))
