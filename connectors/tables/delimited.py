"""CSV, with any separator."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain, islice
from typing import IO

from audit import limits
from audit.exports import FORMULA
from connectors.errors import Refused
from connectors.tables import headers
from connectors.tables.cells import Row, filled
from connectors.tables.decoding import encoding_of, text_lines

# A file of one column has a separator that no text holds.
NONE = "\ud800"
SEPARATORS = {"comma": ",", "semicolon": ";", "tab": "\t", "\\t": "\t", "none": NONE}
_USUAL = ",;\t|"
_DECLARED = re.compile(r'"?sep=(.)"?[,;\t ]*[\r\n]*', re.IGNORECASE)
_QUOTED = re.compile(r'(?<![^,;\t|\r\n ])"[^"]*(?:""[^"]*)*"')
# How other programs keep Excel from dropping leading zeros.
_TEXT_FORMULA = re.compile(r'="([^"]*)"')
_SAMPLE_LINES, _SAMPLE_LENGTH = 200, 100_000

csv.field_size_limit(max(csv.field_size_limit(), limits.CELL_CHARACTERS))


@dataclass(frozen=True)
class Dialect:
    encoding: str
    separator: str
    # A space follows each separator, as in `a, b, c`.
    spaced: bool = False
    line_end: str = "\r\n"


def separator_named(name: str) -> str:
    separator = SEPARATORS.get(name.lower(), name)
    if len(separator) > 1 or separator in ('"', "\r", "\n"):
        raise Refused(f"{name!r} is no separator. Give one character, `tab` or `none`.")
    return separator


def dialect_of(
    file: IO[bytes], name: str, encoding: str, separator: str, expected: Sequence[str]
) -> Dialect:
    encoding, length = encoding_of(file, name, encoding), 0
    sample: list[str] = []
    with text_lines(file, name, encoding) as lines:
        for line in islice(lines, _SAMPLE_LINES):
            sample.append(line if sample else line.removeprefix("\ufeff"))
            if (length := length + len(line)) > _SAMPLE_LENGTH:
                break
    first = sample[0] if sample else ""
    separator = separator_named(separator)
    if not separator and (declared := _DECLARED.fullmatch(first)):
        separator = separator_named(declared[1])
    dialect = Dialect(encoding, separator, line_end=first[len(first.rstrip("\r\n")) :] or "\r\n")
    if not separator:
        dialect = replace(dialect, separator=_separator(sample, name, dialect, expected))
    if rows := _try(sample, dialect):
        rest = list(filter(None, rows[headers.find(rows, expected)].cells[1:]))
        return replace(dialect, spaced=bool(rest) and all(cell[0] == " " for cell in rest))
    return dialect


def _separator(sample: list[str], name: str, dialect: Dialect, expected: Sequence[str]) -> str:
    text = "".join(sample)
    bare = _QUOTED.sub("q", text)
    ranks = {}
    for separator in (each for each in _USUAL if each in bare):
        if rows := _try(sample, replace(dialect, separator=separator)):
            index = headers.find(rows, expected)
            if len(rows[index].cells) > 1 and not _is_prose(rows, index):
                ranks[separator] = headers.matches(rows[index], expected)
    best = [separator for separator in ranks if ranks[separator] == max(ranks.values())]
    if not best:
        # With several, a broken quote may be why none fits, and reading will say so.
        lines = [line for line in re.split("[\r\n]+", bare) if line.strip()]
        if lines and (found := [each for each in _USUAL if each in lines[0]]):
            return found[0]
        return NONE if any(each in bare for each in _USUAL) else usual_separator(name)
    if len(best) == 1:
        return best[0]
    # Imported here, since few files need it.
    from clevercsv.consistency import ConsistencyDetector
    from clevercsv.dialect import SimpleDialect

    dialects = [SimpleDialect(separator, '"', "") for separator in best]
    # Its parser stops at a NUL.
    text = text.replace("\0", "")
    scores = ConsistencyDetector(skip=False).compute_consistency_scores(text, dialects)
    first, second, *_ = sorted(dialects, key=lambda each: -(scores[each].Q or 0))
    if scores[first].Q == scores[second].Q:
        raise Refused(
            f"{name}: Its columns may be separated by {first.delimiter!r} or by "
            f"{second.delimiter!r}. Set `separator`."
        )
    return str(first.delimiter)


def usual_separator(name: str) -> str:
    return "\t" if name.lower().endswith(".tsv") else ","


def _is_prose(rows: list[Row], header: int) -> bool:
    """Whether what looks like a title and a header is one column of names, such as `Doe, Jo`."""
    if not header or rows[header].number > rows[header - 1].number + 1:
        return False
    if any(len(row.cells) > 1 for row in rows[:header]):
        return False
    single = sum(len(row.cells) == 1 for row in rows[header:])
    spaced = all(cell and cell[0] == " " for cell in rows[header].cells[1:])
    return spaced or 3 * single >= len(rows) - header


def _try(sample: list[str], dialect: Dialect) -> list[Row]:
    """The sample's rows, as far as they can be read: it may end inside quotes."""
    rows: list[Row] = []
    with suppress(Refused):
        rows.extend(filled(_rows(sample, "", dialect)))
    return rows


def records(lines: Iterable[str], name: str, dialect: Dialect) -> Iterator[list[str]]:
    """Each row's cells as they stand in the file. It takes no line before it needs it."""
    lines = iter(lines)
    if not (first := next(lines, "").removeprefix("\ufeff")):
        return
    reader = csv.reader(
        chain(["\n" if _DECLARED.fullmatch(first) else first], lines),
        delimiter=dialect.separator,
        skipinitialspace=dialect.spaced,
        strict=True,
    )
    done = 0
    try:
        for record in reader:
            done = reader.line_num
            yield record
    except csv.Error as error:
        fault = "A quote is not closed where its cell ends."
        if "limit" in str(error):
            fault = (
                f"A cell has more than {limits.CELL_CHARACTERS:,} characters, "
                "or a quote is not closed."
            )
        raise Refused(
            f'{name}, line {done + 1}: {fault} Close it, and write a quote inside quotes as "".'
        ) from None


def _rows(lines: Iterable[str], name: str, dialect: Dialect) -> Iterator[Row]:
    for number, record in enumerate(records(lines, name, dialect), 1):
        yield Row(number, [_unguarded(c) if c[:1] in "'=" else c for c in record])


def _unguarded(cell: str) -> str | None:
    if cell.startswith("'") and FORMULA.match(cell):
        return cell[1:]
    if match := _TEXT_FORMULA.fullmatch(cell):
        cell = match[1]
    return cell or None


def rows(file: IO[bytes], name: str, dialect: Dialect) -> Iterator[Row]:
    with text_lines(file, name, dialect.encoding) as lines:
        yield from _rows(lines, name, dialect)
