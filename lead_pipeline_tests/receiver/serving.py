"""A real receiver on a free port: in this process on the test's clock, or as the real command."""

import itertools
import threading
from contextlib import contextmanager, suppress

import httpx
import orjson

from lead_pipeline.intake.landed import take_requests
from lead_pipeline.intake.validating import validate_pending
from lead_pipeline.listening import listen
from lead_pipeline.receiver.hooks import HOOK_TOKEN
from lead_pipeline.receiver.server import server_for
from lead_pipeline.receiver.service import Service
from lead_pipeline_tests.pipeline import free_port, wait_until

DEMO, INTAKE = "/webhook/demo-lead", "/hooks/lead-intake"
CLEAR_MESSAGE = "We need to route about 300 inbound leads a week to three reps."

_serials = itertools.count()


def token_of(pipeline):
    return pipeline.rt.folder.generated_secret(HOOK_TOKEN)


def is_healthy(url):
    with suppress(httpx.TransportError):
        return httpx.get(f"{url}/healthz", verify=False).status_code == 200
    return False


def client_for(url, token=None):
    headers = {"Authorization": f"Bearer {token}"} if token else {}
    return httpx.Client(base_url=url, headers=headers, timeout=60, verify=False)


class Receiver:
    def __init__(self, service, url, token):
        self.service, self.url = service, url
        self.api, self.stranger = client_for(url, token), client_for(url)

    def address(self, intake):
        return self.service.setup.hooks[intake].address


@contextmanager
def receiving(rt, wait=True):
    service = Service(rt)
    with service.running(), listen("127.0.0.1", 0) as listener:
        server = server_for(service)
        thread = threading.Thread(target=server.run, args=[[listener]])
        thread.start()
        receiver = Receiver(service, f"http://127.0.0.1:{listener.getsockname()[1]}", rt.folder.secret(HOOK_TOKEN))
        try:
            wait_until(lambda: not wait or is_healthy(receiver.url))
            yield receiver
        finally:
            receiver.api.close()
            receiver.stranger.close()
            server.should_exit = True
            thread.join()


@contextmanager
def serving(pipeline):
    """`lead-pipeline serve`, as (process, URL). What it printed is in `process.printed` afterwards."""
    port = free_port()
    process, url = pipeline.start("serve", "--port", port), f"http://127.0.0.1:{port}"
    try:
        wait_until(lambda: process.poll() is not None or is_healthy(url))
        assert process.poll() is None, process.stdout.read()
        yield process, url
    finally:
        process.terminate()
        process.printed = process.communicate()[0]


def take(pipeline):
    """The landed requests, as far as their verdicts, without the cost of a Dagster run."""
    take_requests(pipeline.rt)
    validate_pending(pipeline.rt)


def new_leads():
    """JSON bodies without end, each of a new person. A third each are HOT, WARM and COLD."""
    for n in _serials:
        lead = {"name": f"Person {n}", "email": f"Person{n}@Firm{n}.example", "company": f"Société {n}"}
        lead |= {"employee_count": str(1 + n % 500), "utm_campaign": f"spring-{n % 7}"}
        if n % 3:
            lead |= {"phone": f"+1 415 {200 + n % 700} {n % 10_000:04d}", "message": f"{CLEAR_MESSAGE} ({n})"}
        if n % 3 == 2:
            lead |= {"budget": 300 + n % 5000, "service": "Automation", "source": "website"}
        yield orjson.dumps(lead)
