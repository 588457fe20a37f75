"""Child processes that end with us, even if we are killed outright.

Each child runs under a keeper (this module, run as a program) that leads a process group and reads from a pipe.
The pipe closes when we exit for any reason, and the keeper then ends its whole group.
"""

import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

_GRACE_SECONDS = 5
_LARGEST_LOG_BYTES = 20_000_000


def start(command: Sequence[str], environment: Mapping[str, str], log: Path) -> subprocess.Popen[bytes]:
    log.parent.mkdir(exist_ok=True)
    if log.exists() and log.stat().st_size > _LARGEST_LOG_BYTES:
        log.replace(log.with_suffix(".old.log"))
    with log.open("ab") as file:
        return subprocess.Popen(
            [sys.executable, "-P", __file__, *command],
            stdin=subprocess.PIPE,
            stdout=file,
            stderr=file,
            env={**os.environ, **environment},
            start_new_session=True,
        )


def stop(keepers: Sequence[subprocess.Popen[bytes]]) -> None:
    for keeper in keepers:
        assert keeper.stdin
        keeper.stdin.close()
    for keeper in keepers:
        keeper.wait()


def _keep(command: Sequence[str]) -> None:
    child = subprocess.Popen(command, stdin=subprocess.DEVNULL)
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    orphaned = threading.Thread(target=sys.stdin.buffer.read, daemon=True)
    orphaned.start()
    while orphaned.is_alive() and child.poll() is None:
        time.sleep(0.1)
    os.killpg(0, signal.SIGTERM)
    with suppress(subprocess.TimeoutExpired):
        child.wait(_GRACE_SECONDS)
    os.killpg(0, signal.SIGKILL)


if __name__ == "__main__":
    _keep(sys.argv[1:])
