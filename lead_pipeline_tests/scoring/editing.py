"""Changing rules.toml as its owner would."""

from lead_pipeline.scoring.rescoring import queue_rescore
from lead_pipeline.store.locks import BULK
from lead_pipeline_tests.routing.office import work


def edited(pipeline, *changes):
    """The text of rules.toml with each (old, new) made once."""
    text = (pipeline.data / "rules.toml").read_text()
    for old, new in changes:
        assert old in text
        text = text.replace(old, new, 1)
    return text


def edit(pipeline, *changes):
    (pipeline.data / "rules.toml").write_text(edited(pipeline, *changes))


def rescore(pipeline):
    queue_rescore(pipeline.rt)
    work(pipeline, BULK)
