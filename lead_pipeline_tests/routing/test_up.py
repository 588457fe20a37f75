import httpx

from lead_pipeline_tests.browser import browser_page
from lead_pipeline_tests.pipeline import wait_until
from lead_pipeline_tests.routing.office import COLD, HOT, LINK, WARM, set_secrets, statuses


def test_every_tier_under_up_with_a_restart_and_a_phone(pipeline, chat):
    settings = f'[routing]\nurls = ["{chat.address("team")}"]\n'
    pipeline.configure(settings)
    set_secrets(pipeline, LEAD_PIPELINE_HOOK_TOKEN="intake-token", LEAD_PIPELINE_APPROVAL_TOKEN="approval-token")

    def post(url, token, **body):
        return httpx.post(url, json=body, headers={"authorization": f"Bearer {token}"}, timeout=30, trust_env=False)

    with pipeline.up() as (_, first_receiver, _):
        replies = {
            name: post(
                f"{first_receiver}/webhook/demo-lead",
                "intake-token",
                name="<i>Ana</i>",
                email=f"{name}@acme.example",
                **answers,
            ).json()
            for name, answers in {"yes": HOT, "no": HOT, "warm": WARM, "cold": COLD}.items()
        }
        wait_until(lambda: len(chat.messages) >= 2 and len(pipeline.sheet()) == 4)
    assert statuses(pipeline) == {f"{name}@acme.example": reply["status"] for name, reply in replies.items()}
    link = next(LINK.search(m["message"])[0] for m in chat.messages if "yes@acme.example" in m["message"])
    assert link.startswith(first_receiver)

    pipeline.rows("UPDATE outbox SET due_at = due_at - INTERVAL 1 DAY WHERE kind = 'follow_up'")  # a day's downtime
    pipeline.configure(settings + "follow_up_hours = 0.001")
    with pipeline.up() as (_, receiver, _), browser_page(360, 740) as page:
        soon = post(f"{receiver}/webhook/demo-lead", "intake-token", name="Bo", email="soon@acme.example", **WARM)
        page.goto(link.replace(first_receiver, receiver))
        assert "<i>Ana</i>" in page.inner_text("main")
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
        page.get_by_label("Your name").fill("Dana")
        page.keyboard.press("Enter")
        page.get_by_role("button", name="Approve").click()
        page.get_by_text("This lead was approved by Dana").wait_for()

        rejection = {"lead_id": replies["no"]["lead_id"], "decision": "REJECT", "actor": "Lee"}
        assert post(f"{receiver}/webhook/demo-lead-approval", "intake-token", **rejection).status_code == 401
        assert post(f"{receiver}/webhook/demo-lead-approval", "approval-token", **rejection).status_code == 200
        at_last = ["HANDOFF_SENT", "REJECTED", "FOLLOW_UP_SENT", "STORED", "FOLLOW_UP_SENT"]
        wait_until(lambda: list(statuses(pipeline).values()) == at_last)
    (follow_up,) = pipeline.rows("FROM handoffs WHERE kind = 'follow_up' AND lead_id = ?", soon.json()["lead_id"])
    assert (follow_up["finished_at"] - follow_up["created_at"]).total_seconds() > 3

    stories = {
        "yes": ["NEEDS_APPROVAL", "approval request: sent", "approved by Dana", "HANDOFF_SENT"],
        "no": ["NEEDS_APPROVAL", "rejected by Lee", "state: REJECTED"],
        "warm": ["FOLLOW_UP_SCHEDULED", "follow up: sent", "FOLLOW_UP_SENT"],
        "cold": ["state: STORED", "CRM write: stored"],
    }
    for name, moments in stories.items():
        told = pipeline.command("trace", f"{name}@acme.example").stdout
        assert [moment for moment in moments if moment not in told] == [], told
