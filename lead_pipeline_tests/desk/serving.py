"""A desk on a free port, on the test's clock, and a person who uses it over HTTP."""

import re
import threading
from contextlib import contextmanager

import httpx

from lead_pipeline.desk.app import build_app, server_for
from lead_pipeline.desk.sessions import PASSWORD
from lead_pipeline.listening import listen
from lead_pipeline_tests.pipeline import wait_until


@contextmanager
def served_desk(pipeline):
    server = server_for(build_app(pipeline.rt))
    with listen("127.0.0.1", 0) as listening:
        thread = threading.Thread(target=server.run, args=([listening],))
        thread.start()
        try:
            wait_until(lambda: server.started)
            yield f"http://127.0.0.1:{listening.getsockname()[1]}"
        finally:
            server.should_exit = True
            thread.join()


def password_of(pipeline):
    return pipeline.rt.folder.secret(PASSWORD)


class Person(httpx.Client):
    def __init__(self, url):
        super().__init__(base_url=url, follow_redirects=True, trust_env=False, timeout=120)
        self.token = ""

    def sign_in(self, password, name="Robin"):
        reply = self.post("/sign-in", data={"name": name, "password": password})
        if found := re.search(r'name="token" value="([^"]+)"', reply.text):
            self.token = found[1]
        return reply

    def submit(self, path, files=None, **fields):
        return self.post(path, data={"token": self.token, **fields}, files=files)

    def upload(self, content, name="leads.csv", **fields):
        return self.submit("/import", files={"file": (name, content)}, back="/import", **fields)

    def found(self, **search):
        """The ids of the leads that a search shows."""
        reply = self.get("/leads", params=search).raise_for_status()
        return re.findall(r'href="/leads/(lead_\w+)"', reply.text)
