"""[receiver]: the HTTP server that takes form submissions."""

from pydantic import Field, IPvAnyNetwork

from lead_pipeline.settings.section import Section


class Receiver(Section):
    max_body_kb: int = Field(default=256, ge=1, le=10_240)
    # Only these may say, in X-Forwarded-For, who the visitor is.
    trusted_proxies: list[IPvAnyNetwork] = Field(default=["127.0.0.1", "::1"], validate_default=True)
