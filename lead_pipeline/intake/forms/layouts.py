"""The layouts of one form. Each costs a row in the store and a pass of validation, so new ones are rationed."""

from datetime import date

import orjson

from lead_pipeline.intake.forms.reading import Form
from lead_pipeline.intake.headers import recognise
from lead_pipeline.intake.layout import Layout
from lead_pipeline.intake.spellings import spellings, words_in
from lead_pipeline.leads.fields import FIELDS, FieldMapping, pick_fields, unused_headers
from lead_pipeline.settings import Settings
from lead_pipeline.settings.intakes import Intake

OTHER_FIELDS = "other fields"
# Characters of field names a day. A form of ten short names uses about 300 for each variant.
PUBLIC_RATION, PRIVATE_RATION = 50_000, 1_000_000
_LEAST_COST = 250


class FormLayouts:
    def __init__(self, settings: Settings, intake: Intake) -> None:
        self._settings, self._intake = settings, intake
        self._folded = Layout.of(settings, intake, [*FIELDS, OTHER_FIELDS], {field: [field] for field in FIELDS})
        self._day: date | None = None
        self._ration = 0
        self._known: dict[bytes, Layout] = {}

    def lay_out(self, form: Form, today: date) -> tuple[Layout, list[str]]:
        """The layout and its cells. Past the day's ration, a new form's unrecognised fields share one cell."""
        if today != self._day:
            self._day, self._known = today, {}
            self._ration = PUBLIC_RATION if self._intake.kind == "html" else PRIVATE_RATION
        mapping = self._mapping(form)
        key = orjson.dumps([form.headers, mapping])
        if key not in self._known:
            cost = max(len(key), _LEAST_COST)
            if cost > self._ration:
                return self._folded, _fold(form, mapping)
            self._ration -= cost
            self._known[key] = Layout.of(self._settings, self._intake, form.headers, mapping)
        return self._known[key], form.cells

    def _mapping(self, form: Form) -> FieldMapping:
        mapping = recognise(form.headers, [form.cells], self._intake.mapping)
        for header, field in form.hints.items():
            is_free = field not in mapping and field not in self._intake.mapping
            is_unused = not any(header in headers for headers in mapping.values())
            if is_free and is_unused and spellings().decoys.isdisjoint(words_in(header)):
                mapping[field] = [header]
        return mapping


def fields_of(headers: list[str], cells: list[str], mapping: FieldMapping) -> dict[str, list[str]]:
    """`pick_fields` for one row."""
    return pick_fields({header: [cell] for header, cell in zip(headers, cells, strict=True)}, mapping, 1)


def _fold(form: Form, mapping: FieldMapping) -> list[str]:
    fields = fields_of(form.headers, form.cells, mapping)
    answers = dict(zip(form.headers, form.cells, strict=True))
    others = {header: answers[header] for header in unused_headers(form.headers, mapping)}
    return [*(fields[field][0] for field in FIELDS), orjson.dumps(others).decode() if others else ""]
