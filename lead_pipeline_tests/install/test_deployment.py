"""As a code location in someone else's Dagster, whose storage is a real PostgreSQL server."""

import os
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import psycopg2
import pytest

from lead_pipeline_tests.pipeline import SAMPLES, free_port, need, wait_until

PROJECT = Path(__file__).parents[2]


@pytest.fixture
def postgres():
    initdb = Path(
        need(
            "PostgreSQL", shutil.which("initdb") or max(Path("/usr/lib").glob("postgresql/*/bin/initdb"), default=None)
        )
    )
    port, user = free_port(), "postgres" if os.geteuid() == 0 else None  # it refuses to run as root
    with tempfile.TemporaryDirectory() as place:
        if user:
            shutil.chown(place, user)

        def run(program, *arguments):
            line = [initdb.with_name(program), "-D", f"{place}/db", *arguments]
            subprocess.run(line, user=user, cwd=place, check=True, stdout=subprocess.DEVNULL)

        run("initdb", "--auth=trust", "--username=dagster", "--no-sync")
        run("pg_ctl", "-w", "-l", f"{place}/log", "-o", f"-h 127.0.0.1 -p {port} -k {place} -F", "start")
        try:
            yield f"dagster@127.0.0.1:{port}/postgres"
        finally:
            run("pg_ctl", "-m", "immediate", "stop")


def test_plain_dagster_dev_on_postgres_takes_a_dropped_file(pipeline, postgres):
    home = pipeline.place / "their-dagster"
    home.mkdir()
    (home / "dagster.yaml").write_text(
        f"telemetry: {{enabled: false}}\nstorage: {{postgres: {{postgres_url: 'postgresql+psycopg2://{postgres}'}}}}\n"
    )
    shutil.copy(SAMPLES / "clean.csv", pipeline.data / "inbox")
    dagster = subprocess.Popen(
        [sys.executable, "-m", "dagster", "dev", "-w", "workspace.yaml", "-p", str(free_port())],
        cwd=PROJECT,
        env={**os.environ, "DAGSTER_HOME": str(home), "LEAD_PIPELINE_DATA": str(pipeline.data)},
        start_new_session=True,
    )

    def bulk_runs():
        with psycopg2.connect(f"postgresql://{postgres}") as connection, connection.cursor() as cursor:
            cursor.execute("SELECT status FROM runs WHERE pipeline_name = 'bulk'")
            return [status for (status,) in cursor.fetchall()]

    try:
        wait_until(lambda: len(pipeline.sheet()) == 20, seconds=240)
        wait_until(lambda: bulk_runs() == ["SUCCESS"])
    finally:
        os.killpg(dagster.pid, signal.SIGKILL)
        dagster.wait()
    pipeline.assert_reconciles()
