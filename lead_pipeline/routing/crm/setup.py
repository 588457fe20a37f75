"""Where the CRM is, and whether it is ready. Nothing here writes to it."""

from hashlib import sha256

from lead_pipeline.alerts.channels import load, resolve
from lead_pipeline.outbox.faults import Fault
from lead_pipeline.routing.conditions import condition_problems
from lead_pipeline.runtime import Runtime

HUBSPOT_URL = "https://api.hubapi.com"
HUBSPOT_TOKEN = "LEAD_PIPELINE_HUBSPOT_TOKEN"
WEBHOOK_SECRET = "LEAD_PIPELINE_CRM_SECRET"

_ADVICE = {
    "crm_url_missing": "crm.url names a secret that is not set, or is not an http(s) address. Set it in .env.",
    "crm_url_not_https": "crm.url must start with https://, because the HubSpot key is sent to it.",
    "crm_secret_missing": f"Set {WEBHOOK_SECRET} in .env to whsec_ and the output of `openssl rand -base64 32`, "
    "and give the same to the webhook's receiver.",
    "hubspot_token_missing": f"Set {HUBSPOT_TOKEN} in .env to a HubSpot service key.",
    "crm_bad_key": f"HubSpot refused {HUBSPOT_TOKEN}. Make a new service key.",
    "crm_forbidden": "The HubSpot key needs the scopes crm.objects.contacts.read and crm.objects.contacts.write.",
}


def crm_url(rt: Runtime) -> str:
    return resolve(rt, rt.settings.crm.url or HUBSPOT_URL) or ""


def crm_destination(rt: Runtime) -> str | None:
    """Differs for each outside CRM, and holds no secret. Only its key tells one HubSpot account from another."""
    kind = rt.settings.crm.kind
    if kind == "store":
        return None
    account = rt.folder.secret(HUBSPOT_TOKEN) if kind == "hubspot" else ""
    return f"{kind} {sha256(f'{crm_url(rt)} {account}'.encode()).hexdigest()[:16]}"


def check_crm(rt: Runtime) -> str | None:
    """What keeps us from writing to the CRM, if anything. HubSpot is asked; a webhook is not called."""
    from lead_pipeline.routing.crm.sending import open_crm

    if rt.settings.crm.kind == "store":
        return None
    try:
        with open_crm(rt) as crm:
            crm.check()
    except Fault as fault:
        return _ADVICE.get(fault.code, f"The CRM can't be read ({fault.code}). Check crm.url and the network.")
    return None


def setup_problems(rt: Runtime) -> list[str]:
    """What is wrong with [routing] and [crm], each with its fix."""
    from lead_pipeline.routing.crm.record import property_problem

    routing = rt.settings.routing
    urls = [*routing.urls, *routing.approval_urls, *(url for owner in routing.owners for url in owner.urls)]
    urls += [adapter.url for adapter in routing.handoff if adapter.url]
    problems = [
        *condition_problems(rt.settings),
        *(_url_problem(rt, url) for url in dict.fromkeys(urls)),
        property_problem(rt.settings.crm) or check_crm(rt),
    ]
    return [problem for problem in problems if problem]


def _url_problem(rt: Runtime, url: str) -> str | None:
    if not resolve(rt, url):
        return f"[routing] uses the secret {url.removeprefix('env:')}, which is not set. Set it in .env."
    try:
        load(rt, url)
    except Fault:
        # Only how it begins is shown, as the rest may be a credential.
        start = url if url.startswith("env:") else url.partition(":")[0][:12]
        return f"[routing] has a URL that Apprise can't use. It begins with {start!r}."
    return None
