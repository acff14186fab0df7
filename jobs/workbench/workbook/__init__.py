"""The errors as a workbook for the content's owners: `export` writes it, `upload` reads it back."""

KEY, NAME, ID, PROBLEM, LEAVE_OUT = HEADERS = (
    "Key",
    "Item",
    "Item ID",
    "What is wrong",
    "Leave out",
)
MOST_ROWS = 10_000
# Stands before a value that no cell can hold.
TOO_LONG = "(Too long for a cell. It starts:) "
XLSX = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
