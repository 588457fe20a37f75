from lead_pipeline.outbox.drain import Sender, drain
from lead_pipeline.outbox.faults import PassingFault, ServiceUnavailable
from lead_pipeline.outbox.items import Kind, enqueue_one


def test_one_bad_item_does_not_keep_a_service_paused(pipeline):
    rt, limited = pipeline.rt, [ServiceUnavailable("rate_limited")]
    with rt.transaction() as db:
        for key in ("bad", "good", "later"):
            enqueue_one(db, rt, Kind("note", "chat"), key)

    def send(items):
        if items[0].key == "bad":
            raise PassingFault("http_500")
        if limited:
            raise limited.pop()
        return {items[0].item_id: "sent"}

    for _ in range(3):
        drain(rt, Sender("chat", send))
        pipeline.clock.advance(minutes=5)
    states = pipeline.rows("SELECT key, state = 'done' AS sent, dead_since NOT NULL AS dead FROM outbox ORDER BY key")
    assert [tuple(row.values()) for row in states] == [
        ("bad", False, True),
        ("good", True, False),
        ("later", True, False),
    ]
