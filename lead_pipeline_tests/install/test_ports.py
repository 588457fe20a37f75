"""A port that was chosen for a server must still be free when that server starts."""

import socket

from lead_pipeline.listening import listen, reserve_port
from lead_pipeline_tests.pipeline import free_port


def test_a_chosen_port_is_given_to_nobody_else_and_can_be_listened_on():
    chosen = {choose() for choose in (lambda: reserve_port("127.0.0.1"), free_port) for _ in range(20)}
    assert len(chosen) == 40

    for _ in range(5000):
        with socket.create_server(("127.0.0.1", 0)) as other:
            assert other.getsockname()[1] not in chosen
    for port in chosen:
        listen("127.0.0.1", port).close()
