"""The configured providers, and their keys."""

import re
from hashlib import sha256

from lead_pipeline.runtime import Runtime
from lead_pipeline.settings.enrichment import FILE, Provider


def remote_providers(rt: Runtime) -> list[Provider]:
    """Those that are called over HTTP, in the order in which they are tried."""
    return [provider for provider in rt.settings.providers if provider.kind != FILE]


def positions(rt: Runtime) -> dict[str, int]:
    """Each provider's place in the order. companies.csv costs nothing, so it is first unless it is listed."""
    return {FILE: -1} | {provider.name: place for place, provider in enumerate(rt.settings.providers)}


def setup_digest(provider: Provider) -> str:
    return sha256(f"{provider.kind} {provider.url} {provider.mapping.model_dump_json()}".encode()).hexdigest()[:12]


def key_of(rt: Runtime, provider: Provider) -> str | None:
    """None if there is no key that could be sent."""
    key = (rt.folder.secret(provider.key_secret) or "").strip() if provider.key_secret else ""
    return key if re.fullmatch(r"[ -~]+", key) else None


def setup_problems(rt: Runtime) -> list[str]:
    """What would stop lookups, each with its fix. Nothing is called, so no credit is spent."""
    problems = [
        f"The provider {provider.name} has no usable key. Put {provider.key_secret}=... in {rt.folder / '.env'}."
        for provider in remote_providers(rt)
        if provider.key_secret and not key_of(rt, provider)
    ]
    if not rt.settings.enrichment.daily_cap and any(provider.paid for provider in remote_providers(rt)):
        problems.append("No paid lookup can be made. Raise daily_cap under [enrichment] in settings.toml.")
    return problems
