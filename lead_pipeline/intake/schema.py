"""The validation rules as a pandera schema, for tables."""

from collections.abc import Mapping
from functools import cache
from itertools import starmap

import numpy as np
import pandas as pd
import pandera.pandas as pa
from pandera.errors import SchemaErrors

from lead_pipeline.leads.validation import Policy, Rule, rules_for


def first_broken_rules(fields: Mapping[str, list[str]], policy: Policy) -> list[str | None]:
    """For each row, the code of the first rule that it breaks."""
    rules = rules_for(policy)
    # A rule's column holds the answers that it reads, so that a failure is reported once, not once per field.
    answers = {str(n): list(zip(*(fields[name] for name in rule.reads), strict=True)) for n, rule in enumerate(rules)}
    reasons: list[str | None] = [None] * len(fields["email"])
    try:
        _schema(policy).validate(pd.DataFrame(answers, dtype=object), lazy=True, inplace=True)
    except SchemaErrors as failures:
        for error in sorted(failures.schema_errors, key=lambda error: -int(error.schema.name)):
            if error.check_output is None:
                raise RuntimeError("a validation rule raised") from error
            for row in (~error.check_output).to_numpy().nonzero()[0].tolist():
                reasons[row] = error.check.name
    return reasons


@cache
def _schema(policy: Policy) -> pa.DataFrameSchema:
    def check(rule: Rule) -> pa.Check:
        def holds(column: pd.Series) -> pd.Series:
            return pd.Series(np.fromiter(starmap(rule.holds, column.tolist()), bool))

        return pa.Check(holds, name=rule.code, ignore_na=False, n_failure_cases=1)

    columns = {str(n): pa.Column(checks=check(rule), nullable=True) for n, rule in enumerate(rules_for(policy))}
    return pa.DataFrameSchema(columns, name="submissions")
