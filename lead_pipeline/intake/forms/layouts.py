"""The layouts of one form. Each costs a row in the store and a pass of validation, so new ones are rationed."""

from datetime import date

import orjson

from lead_pipeline.intake.forms.reading import Form
from lead_pipeline.intake.headers import Certainty, meaning_of, recognise
from lead_pipeline.intake.layout import Layout
from lead_pipeline.intake.spellings import spellings, words_in
from lead_pipeline.leads.fields import FIELDS, NAME_PARTS, FieldMapping, pick_fields, unused_headers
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
        self._by_names_alone: dict[tuple[str, ...], Layout] = {}

    def lay_out(self, form: Form, today: date) -> tuple[Layout, list[str]]:
        """The layout and its cells. Past the day's ration, a new form's unrecognised fields share one cell."""
        if today != self._day:
            self._day, self._known, self._by_names_alone = today, {}, {}
            self._ration = PUBLIC_RATION if self._intake.kind == "html" else PRIVATE_RATION
        if not form.hints and (layout := self._by_names_alone.get(tuple(form.headers))):
            return layout, form.cells
        mapping = self._mapping(form)
        key = orjson.dumps([form.headers, mapping])
        if key not in self._known:
            cost = max(len(key), _LEAST_COST)
            if cost > self._ration:
                return self._folded, _fold(form, mapping)
            self._ration -= cost
            self._known[key] = Layout.of(self._settings, self._intake, form.headers, mapping)
            if not (form.hints or self._intake.mapping) and names_settle_it(form.headers):
                self._by_names_alone[tuple(form.headers)] = self._known[key]
        return self._known[key], form.cells

    def _mapping(self, form: Form) -> FieldMapping:
        mapping = recognise(form.headers, [form.cells], self._intake.mapping)
        for header, field in form.hints.items():
            is_free = field not in mapping and field not in self._intake.mapping
            is_unused = not any(header in headers for headers in mapping.values())
            if is_free and is_unused and spellings().decoys.isdisjoint(words_in(header)):
                mapping[field] = [header]
        return mapping


def names_settle_it(headers: list[str]) -> bool:
    """True only where `recognise` gives the same mapping whatever one row's values are."""
    meanings = [meaning for meaning in map(meaning_of, headers) if meaning]
    fields = {meaning.field for meaning in meanings}
    all_named = all(meaning.certainty is Certainty.NAMED for meaning in meanings)
    return all_named and "email" in fields and len(fields.intersection(NAME_PARTS)) != 1


def fields_of(headers: list[str], cells: list[str], mapping: FieldMapping) -> dict[str, list[str]]:
    """`pick_fields` for one row."""
    return pick_fields({header: [cell] for header, cell in zip(headers, cells, strict=True)}, mapping, 1)


def _fold(form: Form, mapping: FieldMapping) -> list[str]:
    fields = fields_of(form.headers, form.cells, mapping)
    answers = dict(zip(form.headers, form.cells, strict=True))
    others = {header: answers[header] for header in unused_headers(form.headers, mapping)}
    return [*(fields[field][0] for field in FIELDS), orjson.dumps(others).decode() if others else ""]
