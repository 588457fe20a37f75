"""The long-running parts that `up` starts."""

import json
import signal
import socket
import sys
import sysconfig
import time
from contextlib import suppress
from dataclasses import dataclass

from lead_pipeline.cli import supervisor
from lead_pipeline.cli.output import say
from lead_pipeline.defs.instance import dagster_home, open_instance
from lead_pipeline.errors import PipelineError
from lead_pipeline.intake.inbox import dropped_files
from lead_pipeline.listening import reserve_port
from lead_pipeline.receiver.hooks import region_advice
from lead_pipeline.routing.conditions import check_conditions
from lead_pipeline.runtime import Runtime
from lead_pipeline.scoring.loading import last_good_rules
from lead_pipeline.store.disk import write_atomically
from lead_pipeline.store.folder import DATA_VARIABLE
from lead_pipeline.store.locks import exclusive, is_held

_HOST = "127.0.0.1"


@dataclass(frozen=True)
class Service:
    name: str
    arguments: list[str]  # for this Python
    port: int | None = None
    title: str = ""


def run_services(rt: Runtime, port: int, ui_port: int, desk_port: int) -> None:
    if is_held(rt.folder.locks / "up"):
        raise PipelineError(f"`lead-pipeline up` is already running on {rt.folder.root}.")
    last_good_rules(rt.folder)
    check_conditions(rt.settings)
    dropped_files(rt.folder, rt.settings)  # makes each intake's folder
    open_instance(rt.folder).dispose()
    code, *services = _services(rt, port, ui_port, desk_port)
    for service in services:
        if service.port and _is_listening(service.port):
            raise PipelineError(
                f"Port {service.port}, for the {service.name}, is in use. See `lead-pipeline up --help`."
            )
    environment = {
        DATA_VARIABLE: str(rt.folder.root),
        "DAGSTER_HOME": str(dagster_home(rt.folder)),
        "LEAD_PIPELINE_RECEIVER_URL": f"http://{_HOST}:{port}",
    }
    keepers = {}

    def start(*starting: Service) -> None:
        for service in starting:
            log = rt.folder / "logs" / f"{service.name}.log"
            keepers[log] = supervisor.start([sys.executable, *service.arguments], environment, log)
        while not all(_is_listening(service.port) for service in starting if service.port):
            watch()

    def watch() -> None:
        time.sleep(0.1)
        for log, keeper in keepers.items():
            if keeper.poll() is not None:
                raise PipelineError(f"The {log.stem} stopped, so the rest was stopped too. See {log}.")

    for number in (signal.SIGTERM, signal.SIGHUP, signal.SIGINT):
        signal.signal(number, signal.default_int_handler)
    with exclusive(rt.folder.locks / "up"), suppress(KeyboardInterrupt):
        try:
            start(code)
            start(*services)
            for service in services:
                if service.title:
                    say(f"{service.title + ':':<12} http://{_HOST}:{service.port}")
            say(f"{'Inbox:':<12} {rt.folder.inbox}")
            say(f"The desk's password is LEAD_PIPELINE_DESK_PASSWORD, in the environment or {rt.folder / '.env'}")
            if advice := region_advice(rt.settings):
                say(advice)
            say("Ready. `lead-pipeline hooks` lists the forms' addresses. Stop with Ctrl-C.")
            while True:
                watch()
        finally:
            supervisor.stop(list(keepers.values()))


def _services(rt: Runtime, port: int, ui_port: int, desk_port: int) -> list[Service]:
    """The code server comes first: the UI and the daemon share it."""
    code_port = reserve_port(_HOST)
    workspace = dagster_home(rt.folder) / "workspace.yaml"
    location = {"grpc_server": {"host": _HOST, "port": code_port, "location_name": "lead_pipeline"}}
    write_atomically(workspace, json.dumps({"load_from": [location]}).encode())
    quiet = ["--log-level", "warning"]
    code = ["-m", "dagster", "api", "grpc", "-h", _HOST, "-p", str(code_port), "-m", "lead_pipeline.definitions"]
    ui = ["-m", "dagster_webserver", "-h", _HOST, "-p", str(ui_port), "-w", str(workspace)]
    return [
        Service("code-server", [*code, *quiet], code_port),
        Service("daemon", [f"{sysconfig.get_path('scripts')}/dagster-daemon", "run", "-w", str(workspace), *quiet]),
        Service("receiver", ["-m", "lead_pipeline", "serve", "--port", str(port)], port, "Receiver"),
        Service("desk", ["-m", "lead_pipeline", "desk", "--port", str(desk_port)], desk_port, "Desk"),
        Service("ui", [*ui, *quiet], ui_port, "Dagster UI"),
    ]


def _is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((_HOST, port)) == 0
