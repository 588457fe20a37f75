"""Takes a sales team's leads from files and forms to a tracking sheet, and loses none."""
