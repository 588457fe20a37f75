"""Google Sheets, through gspread and a service account."""
