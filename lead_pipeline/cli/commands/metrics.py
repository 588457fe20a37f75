from typing import Annotated

import typer

from lead_pipeline.cli.app import AsJson, Data, app, runtime
from lead_pipeline.cli.output import say, say_json


@app.command()
def metrics(
    weeks: Annotated[int, typer.Option(min=1, help="How many weeks to show, up to this one.")] = 8,
    as_json: AsJson = False,
    data: Data = None,
) -> None:
    """Show each week's runs, leads, rejections and dead letters."""
    from lead_pipeline.operations.metrics import count_weeks, headline

    shown = count_weeks(runtime(data))[-weeks:]
    if as_json:
        return say_json({"weeks": shown})
    rows = [list(headline(shown[0])), *(list(headline(week).values()) for week in shown)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        say("  ".join(cell.rjust(width) for cell, width in zip(row, widths, strict=True)))
    this_week = shown[-1]
    excluded = {kind: this_week[f"{kind}_runs"] for kind in ("manual", "demo", "drill", "induced")}
    say("\nThis week")
    for title, counts in (
        ("Leads", this_week["leads_by_outcome"]),
        ("Rejections", this_week["rejections_by_reason"]),
        ("Excluded runs", excluded),
    ):
        say(f"  {title}: " + (", ".join(f"{count:,} {label}" for label, count in counts.items() if count) or "none"))
    return None
