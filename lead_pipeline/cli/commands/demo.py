from lead_pipeline.cli.app import app, runtime
from lead_pipeline.cli.output import say


@app.command()
def demo() -> None:
    """Run the samples, start to finish, in a scratch folder."""
    import tempfile
    from pathlib import Path

    from lead_pipeline.cli.books import print_reconciliation
    from lead_pipeline.cli.summaries import print_problems, print_run
    from lead_pipeline.harness.demo import play
    from lead_pipeline.operations.reconcile import reconcile

    scratch = Path(tempfile.mkdtemp(prefix="lead-pipeline-demo-"))
    for title, report in play(scratch):
        say(f"== {title}")
        print_run(report)
        print_problems(report)
        say()
    print_reconciliation(reconcile(runtime(scratch)))
    say(
        f"\nLook around:\n  lead-pipeline status --data {scratch}\n"
        f"  lead-pipeline trace ana.ruiz@brightloom.example --data {scratch}\n"
        f"  lead-pipeline up --data {scratch}"
    )
