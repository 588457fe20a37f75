import pytest

from lead_pipeline.harness.server import Reply, StandIn


class Pager(StandIn):
    """Takes Apprise's json:// posts and the heartbeat, by path."""

    def __init__(self):
        self.heard = []
        self.broken = set()

    def answer(self, request):
        if request.path in self.broken:
            return Reply(500, "token-in-reply")
        self.heard.append((request.path, request.json() if request.body else {}))
        return Reply()

    def address(self, path="/ops"):
        return f"json://127.0.0.1:{self.port}{path}"

    def alerts(self, path="/ops"):
        return [f"{alert.get('title')}\n{alert.get('message')}" for heard, alert in self.heard if heard == path]


@pytest.fixture
def pager(pipeline):
    with Pager() as server:

        def configure(more="", urls=None):
            pipeline.configure(f'[alerts]\nowner = "Ops Lead"\nurls = {urls or [server.address()]}\n{more}')

        server.configure = configure
        configure("least_free_mb = 1")
        yield server
