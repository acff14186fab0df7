"""Write the reference in docs/functions.md from the functions' own help."""

from itertools import groupby
from pathlib import Path

from jobs.rules.registry import own_functions

PAGE = Path(__file__).resolve().parents[3] / "docs" / "functions.md"
MARK = "<!-- The rest is written by: python -m tests.jobs.rules.reference -->\n"


def page():
    lines = []
    for group, functions in groupby(own_functions(), lambda function: function.group):
        lines += ["", f"### {group}", "", "| Function | Does | Example |", "|---|---|---|"]
        for function in functions:
            examples = "<br>".join(f"`{rule}` → `{result}`" for rule, result in function.examples)
            cells = (f"`{function.signature}`", function.help, examples)
            lines.append("| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |")
    return PAGE.read_text("utf-8").partition(MARK)[0] + MARK + "\n".join(lines) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
