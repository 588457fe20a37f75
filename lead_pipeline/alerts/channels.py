"""Getting one message to people, through Apprise or into a log."""

from collections.abc import Collection
from functools import cache
from hashlib import sha256
from typing import TYPE_CHECKING

from lead_pipeline.alerts.quiet import silence_libraries
from lead_pipeline.outbox.faults import Fault, LastingFault, PassingFault
from lead_pipeline.runtime import Runtime
from lead_pipeline.store.disk import append_lines

if TYPE_CHECKING:
    from apprise import Apprise

LOG = "alerts.log"


def resolve(rt: Runtime, url: str) -> str | None:
    """The URL itself, or the one in the secret that `env:NAME` names."""
    return rt.folder.secret(url.removeprefix("env:")) if url.startswith("env:") else url


def load(rt: Runtime, url: str) -> "Apprise":
    """Raises a Fault if the secret is not set or Apprise doesn't know the URL."""
    if not (address := resolve(rt, url)):
        raise LastingFault("notification_url_unusable")
    return _service_at(address)


@cache
def _service_at(address: str) -> "Apprise":
    """It is kept, because it paces itself from its last message: Slack may drop a burst."""
    import apprise

    silence_libraries()
    # A redirected post becomes a GET without the message, which would pass for a delivery.
    service = apprise.Apprise(asset=apprise.AppriseAsset(http_redirects=False))
    if not service.add(address):
        raise LastingFault("notification_url_unusable")
    for channel in service:
        # Otherwise a digest is sent whole to a service that refuses one so long, such as Discord.
        if channel.overflow_mode == apprise.OverflowMode.UPSTREAM and "overflow=" not in address:
            channel.overflow_mode = apprise.OverflowMode.SPLIT
    return service


def channel_mark(url: str) -> str:
    """Stands for a URL, which may be a secret, in the record of who has had a message."""
    return sha256(url.encode()).hexdigest()[:12]


def notify(rt: Runtime, url: str, title: str, body: str) -> None:
    """Send to one Apprise URL, or to the one in the secret that `env:NAME` names. Raises a Fault."""
    # Declared as text, so that Apprise escapes <!channel> and HTML for each service.
    if not load(rt, url).notify(title=title, body=body, body_format="text"):
        raise PassingFault("notification_failed")


def write_to_log(rt: Runtime, file_name: str, title: str, body: str) -> None:
    indented = "".join(f"    {line}\n" for line in body.splitlines())
    append_lines(
        rt.folder / file_name, f"{rt.clock.now():%Y-%m-%d %H:%M:%S} {' '.join(title.split())}\n{indented}".encode()
    )


def worded(rt: Runtime, title: str, advice: str) -> tuple[str, str]:
    return f"lead-pipeline: {title}", f"For {rt.settings.alerts.owner}. {advice}"


def tell_owner(rt: Runtime, title: str, advice: str, already: Collection[str]) -> tuple[set[str], Fault | None]:
    """Send an alert to the log and each URL, but for the channels that have it already. It never uses the store.

    Gives the channels that it reached now, and a fault if any is still to be reached.
    """
    title, body = worded(rt, title, advice)
    reached, fault = set[str](), None
    for url in dict.fromkeys(rt.settings.alerts.urls):
        if (channel := channel_mark(url)) not in already:
            try:
                notify(rt, url, title, body)
                reached.add(channel)
            except Fault as failure:
                fault = fault if isinstance(fault, PassingFault) else failure  # keep the quick tries if any may help
    if LOG not in already:
        try:
            write_to_log(rt, LOG, title, body)
            reached.add(LOG)
        except OSError:
            fault = fault or PassingFault("alert_log_unwritable")
    return reached, fault
