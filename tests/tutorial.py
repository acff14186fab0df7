"""docs/tutorial.md as its reader follows it. All commands, files and corrections are the page's."""

import os
import re
import subprocess
import sys
from pathlib import Path

import openpyxl

DOCS = Path(__file__).resolve().parents[1] / "docs"
PAGE = (DOCS / "tutorial.md").read_text()


def section(heading):
    return re.search(rf"^## {heading}\n(.*?)(?=^## |\Z)", PAGE, re.S | re.M)[1]


def blocks(text, language):
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.S | re.M)


def correct_cells(path, corrections):
    """Each is an item's name, a column's header and what to type there."""
    book = openpyxl.load_workbook(path)
    rows = list(book.active)
    header = next([cell.value for cell in row] for row in rows if row[1].value == "Item")
    for name, column, text in corrections:
        [row] = (row for row in rows if row[1].value == name)
        row[header.index(column)].value = text
    book.save(path)


class Reader:
    """One shell's folder and variables carry over to the next block, as they would for a reader."""

    def __init__(self, motion, prelude=""):
        self.motion, self.prelude, self.printed = motion, prelude, ""

    def follow(self, text):
        steps = (
            r"(?:Save this as `(\S+)`|(replace the line))[^`]*(?:`\w+` with:\s*)?```\w+\n(.*?)^```"
        )
        steps += r"|^```(sh|text)\n(.*?)^```|((?:^\| [^\n]*`[^\n]*\n)+)"
        for name, replace, content, kind, block, table in re.findall(steps, text, re.S | re.M):
            if name:
                (self.motion.cwd / name).write_text(content)
            elif replace:
                self._replace_line(content)
            elif table and "errors.xlsx" in text:
                correct_cells(self.motion.cwd / "errors.xlsx", corrections_in(table))
            elif kind == "sh":
                self.type(block)
            elif block:
                assert block in self.printed

    def _replace_line(self, line):
        project = self.motion.cwd / "project.yml"
        start = line.partition(":")[0]
        text, replaced = re.subn(rf"^{start}:.*\n", line, project.read_text(), flags=re.M)
        assert replaced == 1
        project.write_text(text)

    def type(self, commands):
        """Status 1 only says that some items have failed."""
        script = f"""
            set -e
            motion() {{ "$PYTHON" -m motion "$@" || [ $? = 1 ]; }}
            {self.prelude}
            {commands}
            printf '\\0%s\\0%s' "$PWD" "$MOTION_HOME"
        """
        motion = self.motion
        env = motion.env | {"PYTHON": sys.executable, "LC_ALL": "C.UTF-8"}
        result = subprocess.run(
            ["bash", "-c", script], env=env, cwd=motion.cwd, capture_output=True, text=True
        )
        assert (result.returncode, "Traceback" in result.stderr) == (0, False), result.stderr
        self.printed, folder, home = result.stdout.split("\0")
        motion.cwd, motion.home = Path(folder), Path(home)
        motion.env["MOTION_HOME"] = home


def corrections_in(text):
    return re.findall(r"^\| (\S+) \| `(.*?)` \| `(.*?)` \|", text, re.M)


def files_in(folder):
    paths = (path for path in (folder / "library").rglob("*") if path.is_file())
    return sorted(os.path.relpath(path, folder) for path in paths)
