"""What guards a public form, whose token anybody can read in its page."""

from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address, ip_network

from lead_pipeline.settings.intakes import Intake


class RateLimit:
    """Posts in the current minute. Only admitted ones are counted, which bounds its memory."""

    def __init__(self) -> None:
        self._minute: datetime | None = None
        self._posts: Counter[tuple[str, str | None]] = Counter()

    def admits(self, intake: Intake, visitor: str, now: datetime) -> bool:
        if (minute := now.replace(second=0, microsecond=0)) != self._minute:
            self._minute, self._posts = minute, Counter()
        everybody, this_one = (intake.name, None), (intake.name, visitor)
        if self._posts[everybody] >= intake.posts_per_minute:
            return False
        if self._posts[this_one] >= intake.posts_per_minute_per_visitor:
            return False
        self._posts.update([everybody, this_one])
        return True


def visitor_of(peer: str, headers: Mapping[str, str], proxies: Sequence[IPv4Network | IPv6Network]) -> str:
    """The nearest address that is not one of our proxies. Whatever comes before it, the visitor may have made up."""
    for hop in (peer, *reversed(headers.get("x-forwarded-for", "").split(","))):
        address = _address(hop.strip())
        if address is None:
            break
        if not any(address in proxy for proxy in proxies):
            # One household has a whole /64.
            return str(address if address.version == 4 else ip_network((int(address) >> 64 << 64, 64)))
    return peer


def _address(hop: str) -> IPv4Address | IPv6Address | None:
    for text in (hop, hop.rpartition(":")[0].strip("[]")):  # some proxies add the port
        with suppress(ValueError):
            address = ip_address(text)
            return getattr(address, "ipv4_mapped", None) or address
    return None


def origin_is_allowed(intake: Intake, headers: Mapping[str, str]) -> bool:
    """Browsers always name the origin of a post. Any other client could name whichever it liked."""
    return not intake.allowed_origins or "origin" not in headers or headers["origin"].lower() in intake.allowed_origins
