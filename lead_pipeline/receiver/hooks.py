"""The hooks that the settings describe, and who may post to each."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from urllib.parse import parse_qs, quote

from standardwebhooks.webhooks import EmptyWebhookSecretError, Webhook

from lead_pipeline.errors import SettingsError
from lead_pipeline.intake.forms.layouts import FormLayouts
from lead_pipeline.intake.forms.signatures import VERIFIERS, same_secret
from lead_pipeline.leads.validation import EMAIL_OR_PHONE
from lead_pipeline.runtime import Runtime
from lead_pipeline.settings import Settings
from lead_pipeline.settings.intakes import DEMO_LEAD, Intake, secret_suffix

HOOK_TOKEN = "LEAD_PIPELINE_HOOK_TOKEN"


def token_name(intake: Intake) -> str:
    return f"LEAD_PIPELINE_TOKEN_{secret_suffix(intake.name)}"


def secret_name(intake: Intake) -> str:
    return f"LEAD_PIPELINE_SECRET_{secret_suffix(intake.name)}"


@dataclass(frozen=True)
class Hook:
    intake: Intake
    layouts: FormLayouts
    bearer_token: str = field(repr=False)
    url_token: str | None = field(repr=False)
    signing_secret: str | None = field(repr=False)  # once it is set, no token will do instead

    @property
    def path(self) -> str:
        return f"/{'webhook' if self.intake.name == DEMO_LEAD else 'hooks'}/{self.intake.name}"

    @property
    def address(self) -> str:
        """What to give the sender, after the host."""
        return self.path + (f"?token={quote(self.url_token, safe='')}" if self.url_token else "")

    def has_token(self, headers: Mapping[str, str], query: bytes) -> bool:
        if is_bearer(headers, self.bearer_token):
            return True
        given = parse_qs(query[:4096].decode("latin-1")).get("token", [""])[0]
        return bool(self.url_token and same_secret(given, self.url_token))

    def is_signed(self, headers: Mapping[str, str], body: bytes, now: datetime) -> bool:
        return bool(self.signing_secret and VERIFIERS[self.intake.kind](self.signing_secret, headers, body, now))


def is_bearer(headers: Mapping[str, str], token: str) -> bool:
    scheme, _, given = headers.get("authorization", "").partition(" ")
    return scheme.lower() == "bearer" and same_secret(given.strip(), token)


def load_hooks(rt: Runtime) -> dict[str, Hook]:
    """A token that is not set is made up and saved, so that no hook is ever open."""
    bearer_token = rt.folder.generated_secret(HOOK_TOKEN)
    hooks = {}
    for name, intake in rt.settings.intakes.items():
        if intake.kind != "file":
            secret = _signing_secret(rt, intake)
            token = rt.folder.generated_secret(token_name(intake)) if intake.is_added_form and not secret else None
            hooks[name] = Hook(intake, FormLayouts(rt.settings, intake), bearer_token, token, secret)
    return hooks


def region_advice(settings: Settings) -> str | None:
    forms = [i.name for i in settings.intakes.values() if i.is_added_form and {EMAIL_OR_PHONE, "phone"} & {*i.required}]
    if settings.default_region or not forms:
        return None
    return (
        f'Set default_region in settings.toml, such as default_region = "US". Until then, a lead from '
        f"{', '.join(forms)} who gives only a phone number without a country code is rejected."
    )


def _signing_secret(rt: Runtime, intake: Intake) -> str | None:
    secret = rt.folder.secret(secret_name(intake))
    if secret and intake.kind not in VERIFIERS:
        raise SettingsError(f"{secret_name(intake)} is set, but a form of kind {intake.kind} signs nothing. Remove it.")
    if secret and intake.kind == "standard":
        try:
            Webhook(secret)
        except (ValueError, EmptyWebhookSecretError):
            raise SettingsError(f"{secret_name(intake)} must be whsec_ and a key in base64.") from None
    return secret
