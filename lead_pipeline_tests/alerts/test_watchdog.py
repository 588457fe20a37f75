"""Someone notices silence."""

import errno

from lead_pipeline.alerts import channels, direct
from lead_pipeline.operations import watchdog
from lead_pipeline.store.locks import exclusive
from lead_pipeline_tests.sheet.steps import deliver, queue


def watch(pipeline, rt, minutes):
    for _ in range(minutes):
        watchdog.watch(rt)
        pipeline.clock.advance(minutes=1)


def test_work_that_is_not_moving_is_alerted_once_and_stops_the_heartbeat(pipeline, pager):
    pager.configure(f'least_free_mb = 1\nheartbeat_url = "{pager.url}/beat"')
    rt = pipeline.rt
    queue(pipeline, [0])
    watch(pipeline, rt, 3)
    assert (pager.alerts(), len(pager.alerts("/beat"))) == ([], 3)
    watch(pipeline, rt, 2)
    watchdog._watchdog.cache_clear()  # a restart of the receiver
    watch(pipeline, rt, 4)
    (sent,) = pager.alerts()
    assert "nothing is moving" in sent and "For Ops Lead." in sent
    assert len(pager.alerts("/beat")) == 3

    for number in range(1, 6):  # always something waiting, but it moves
        deliver(pipeline)
        queue(pipeline, [number])
        watch(pipeline, rt, 1)
    assert (len(pager.alerts()), len(pager.alerts("/beat"))) == (1, 8)
    watch(pipeline, rt, 3)
    assert len(pager.alerts()) == 2


def test_a_landed_request_that_nobody_takes_is_noticed(pipeline, pager):
    (pipeline.data / "landed" / "requests.jsonl").write_text("{}\n")
    watch(pipeline, pipeline.rt, 4)
    assert len(pager.alerts()) == 1


def test_it_alerts_once_with_a_stuck_store_and_a_full_disk(pipeline, pager, monkeypatch):
    def no_space(*arguments):
        raise OSError(errno.ENOSPC, "No space left on device")

    rt = pipeline.rt
    monkeypatch.setattr(watchdog, "STORE_PATIENCE_SECONDS", 0.01)
    monkeypatch.setattr(watchdog, "free_mb", lambda folder: 0)
    monkeypatch.setattr(channels, "append_lines", no_space)
    monkeypatch.setattr(direct, "write_atomically", no_space)
    with exclusive(rt.folder.locks / "store"):
        pager.broken.add("/ops")
        watch(pipeline, rt, 1)
        pager.broken.clear()
        watch(pipeline, rt, 6)
    assert [alert.splitlines()[0] for alert in pager.alerts()] == [
        "lead-pipeline: The disk is nearly full",
        "lead-pipeline: The store is not answering",
    ]


def test_broken_settings_are_one_alert_by_the_last_good_route(pipeline, pager):
    rt = pipeline.rt
    queue(pipeline, [0])
    pipeline.configure("[alerts")
    watch(pipeline, rt, 5)
    (sent,) = pager.alerts()
    assert "settings.toml can't be used" in sent
