"""What a person should do about a fault, by its code."""

from lead_pipeline.settings import Settings

_SHEET = {
    "google_key_missing": "Save the service account's JSON key as {sheet.key_file} in the data folder.",
    "google_key_unreadable": "{sheet.key_file} is not a service account's JSON key. Download a new key from Google.",
    "google_key_refused": "Google refused the service account's key. Check this machine's clock, or make a new key.",
    "google_api_disabled": "Enable the Google Sheets API in the service account's Google Cloud project.",
    "sheet_not_shared": "Share the spreadsheet with the service account as an Editor, and let it edit any protected "
    "range. `lead-pipeline doctor` prints its address.",
    "spreadsheet_not_found": "Google has no such spreadsheet. Check `spreadsheet` in settings.toml.",
    "not_a_google_spreadsheet": "The file is an uploaded workbook. Choose File > Save as Google Sheets, and use that.",
    "sheet_is_full": "The spreadsheet has reached Google's cell limit. Make a new one, and run "
    "`lead-pipeline sheet move ADDRESS`.",
    "sheet_tab_missing": "The spreadsheet needs tabs named {sheet.leads_tab} and {sheet.updates_tab}. Add the one that "
    "is missing, or put its new name in settings.toml.",
    "sheet_needs_a_lead_id_header": "Add a column with the header lead_id to the first row of the "
    "{sheet.leads_tab} tab. Nothing is written until then.",
    "sheet_needs_an_update_id_header": "Add a column with the header update_id to the first row of the "
    "{sheet.updates_tab} tab.",
    "sheet_has_no_header": "A tab has rows, but its first row is empty. Move the headers to the first row.",
    "sheet_needs_a_first_header": "A tab's first column has values but no header. Give it any header.",
    "sheet_rows_misplaced": "The last rows landed under the wrong headers. Delete them, unhide any hidden columns, "
    "and fill any gap in the header row.",
    "sheet_file_error": "Check that the files in the data folder's sheet/ can be written, and that the disk has room.",
    "sheet_file_is_not_csv": "Save the files in the data folder's sheet/ as CSV UTF-8.",
}
_ALERTS = dict.fromkeys(
    ("notification_failed", "notification_url_unusable"), "Check the notification URLs in settings.toml and .env."
)


def advice_for(code: str | None, settings: Settings) -> str | None:
    """None where the code says all that we know."""
    advice = (_SHEET | _ALERTS).get((code or "").partition(":")[0])
    return advice and advice.format(sheet=settings.sheet)
