"""Getting one message to people, through Apprise or, with no address set, into a log."""

from lead_pipeline.outbox.faults import LastingFault, PassingFault
from lead_pipeline.runtime import Runtime
from lead_pipeline.store.disk import append_lines


def notify(rt: Runtime, url: str, title: str, body: str) -> None:
    """Send to one Apprise URL, or to the one in the secret that `env:NAME` names. Raises a Fault."""
    import apprise

    address = rt.folder.secret(url.removeprefix("env:")) if url.startswith("env:") else url
    service = apprise.Apprise()
    if not address or not service.add(address):
        raise LastingFault("notification_url_unusable")
    # Declared as text, so that Apprise escapes <!channel> and HTML for each service.
    if not service.notify(title=title, body=body, body_format="text"):
        raise PassingFault("notification_failed")


def write_to_log(rt: Runtime, file_name: str, title: str, body: str) -> None:
    indented = "".join(f"    {line}\n" for line in body.splitlines())
    append_lines(
        rt.folder / file_name, f"{rt.clock.now():%Y-%m-%d %H:%M:%S} {' '.join(title.split())}\n{indented}".encode()
    )
