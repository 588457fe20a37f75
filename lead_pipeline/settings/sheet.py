"""[sheet]: where leads are appended, and with which columns."""

from lead_pipeline.settings.section import Section


class Sheet(Section):
    columns: tuple[str, ...] = (
        "lead_id",
        "created_at",
        "priority",
        "name",
        "email",
        "phone",
        "company",
        "job_title",
        "segment",
        "lead_score",
        "lead_tier",
        "fit_score",
        "employee_count",
        "industry",
        "country",
        "service",
        "budget",
        "message",
        "source",
        "enrichment_status",
        "confidence",
        "score_reasons",
        "fit_reasons",
    )
