"""What became of a row that the outbox has finished with."""

APPENDED = "appended"
UPDATED = "updated"
# It was in the tab already: the team's own row, or ours from before a kill or a restore.
FOUND = "found"
# It is in a sheet that was used earlier.
LEFT_BEHIND = "in_earlier_sheet"
# Someone deleted its row, and the owner said that it should stay deleted.
DISMISSED = "deleted_by_hand"
