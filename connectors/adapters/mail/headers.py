"""Headers as attributes. Nothing here raises, whatever the sender's program made of them.

The `email` package's own header classes raise for some real mail, and take ten times as long.
"""

import binascii
import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from itertools import groupby

from connectors.adapters.mail.decoding import from_base64, to_text
from connectors.adapters.mail.vocabulary import RECIPIENTS
from connectors.values import Value

FIELD = re.compile(rb"([!-9;-~]+)[ \t]*:")
_WORD = r"=\?([^?\s]+)\?([bq])\?([^?]*)\?="
_ONE_WORD, _WORDS = re.compile(_WORD, re.I), re.compile(rf"{_WORD}(?:\s*{_WORD})*", re.I)
_CHARSET = re.compile(rb"charset\s*=\s*\"?([\w.:-]+)", re.I)
_QUOTED = r'"(?:[^"\\]|\\.)*+"'
_TOKEN = re.compile(rf'{_QUOTED}|{_WORD}|<[^<>]*>|\([^()]*\)|[^"<(,;:=]+|.', re.I | re.S)
_TIME = re.compile(
    r"\b(?P<hour>\d\d?):(?P<rest>\d\d(?::\d\d)?)(?:\.\d+)?(?: *(?P<half>[AP])M\b)?"
    r'(?: +(?P<year>\d{4})\b)?(?: *"?(?P<name>[A-Z]+)"?)?'
    r"(?: *(?P<sign>[+-])(?P<hours>\d\d?):?(?P<minutes>\d\d)?\b)?",
    re.I | re.A,
)
# The standard's, and those others that have only one meaning.
_ZONES = {name: name for name in ("EST", "EDT", "CST", "CDT", "MST", "MDT", "PST", "PDT")}
_ZONES |= dict.fromkeys(("UT", "UTC", "GMT", "Z", "WET"), "+0000")
_ZONES |= dict.fromkeys(("CET", "MET", "MEZ", "WEST"), "+0100")
_ZONES |= dict.fromkeys(("CEST", "MEST", "MESZ", "EET"), "+0200")
_ZONES |= {"EEST": "+0300", "JST": "+0900", "AEST": "+1000", "AEDT": "+1100"}


class Headers:
    def __init__(self, block: bytes) -> None:
        lines = re.split(rb"\r*\n|\r", re.sub(rb"(?:\r?\n|\r)(?=[ \t])", b"", block))
        # Bytes that should not be in a header at all are mostly in the charset of the text.
        charset = found[1].decode() if (found := _CHARSET.search(block)) else ""
        self.fields = [
            (name[1].decode(), to_text(line[name.end() :], charset).strip())
            for line in lines
            if (name := FIELD.match(line))
        ]
        self._values: dict[str, list[str]] = {}
        for label, value in self.fields:
            self._values.setdefault(label.lower(), []).append(value)

    def all(self, name: str) -> list[str]:
        """Not yet decoded. `name` is in lower case."""
        return self._values.get(name, [])

    def first(self, name: str) -> str:
        return next(iter(self.all(name)), "")

    def facts(self) -> dict[str, Value]:
        name, address = next(people(self.first("from") or self.first("sender")), ("", ""))
        own = self.first("message-id")
        facts: dict[str, Value] = {
            "subject": decoded(self.first("subject")),
            "from_address": address,
            "from_name": name,
            "sent": instant(self.first("date")),
            "received": instant(self.first("received").rpartition(";")[2]),
            "headers": [f"{name}: {decoded(value)}" for name, value in self.fields],
            **lineage(own, self.first("in-reply-to"), " ".join(self.all("references"))),
        }
        for header, role in RECIPIENTS.items():
            facts |= listed(role, [each for value in self.all(header) for each in people(value)])
        return known(facts)


def known(facts: dict[str, Value]) -> dict[str, Value]:
    return {name: value for name, value in facts.items() if value not in (None, "", [])}


def listed(role: str, people: list[tuple[str, str]]) -> dict[str, Value]:
    """Two lists in step. Of a name and an address, each stands in where the other is missing."""
    return {
        f"{role}_addresses": [address or name for name, address in people],
        f"{role}_names": [name or address for name, address in people],
    }


def lineage(own: str, in_reply_to: str, references: str) -> dict[str, Value]:
    """`thread` goes by the message's own headers, so that no other message can change it."""
    id, answered = (next(iter(_ids(text)), "") for text in (own, in_reply_to))
    id, ancestors = id or own.strip("<> "), _ids(references)
    thread = next(iter(ancestors), answered or id)
    return {"message_id": id, "in_reply_to": answered, "ancestors": ancestors, "thread": thread}


def _ids(text: str) -> list[str]:
    text = decoded(text)
    found = re.findall(r"<([^<>]+)>", text) or [word for word in text.split() if "@" in word]
    return list(filter(None, ("".join(id.split()) for id in found)))


def decoded(text: str) -> str:
    return _WORDS.sub(_decoded_run, text) if "=?" in text else text


def _decoded_run(run: re.Match[str]) -> str:
    """Neighbours are decoded as one, since programs split words in the middle of a character."""
    text = ""
    for charset, words in groupby(_ONE_WORD.findall(run[0]), lambda word: word[0].lower()):
        data = b"".join(
            b"".join(from_base64([word.encode()]))
            if encoding in "bB"
            else binascii.a2b_qp(word.encode(), header=True)
            for _, encoding, word in words
        )
        text += to_text(data, charset.partition("*")[0])
    return text


def people(text: str) -> Iterator[tuple[str, str]]:
    """Names and addresses. Also with Outlook's semicolons, and a bare comma in a name."""
    words, address, comment, surname = "", "", "", ""
    for token in (*(match[0] for match in _TOKEN.finditer(text)), ";"):
        if token in ",;":
            if not address and "@" in words and '@"' not in words:
                words, address = comment, words.strip()
                if surname:
                    yield _name(surname), ""
            elif surname:
                words = f"{surname},{words}"
            surname = words.strip() if token == "," and not address else ""
            if not surname and (address or words.strip()):
                yield _name(words or comment), decoded(address)
            words = address = comment = ""
        elif token == ":" and not address:
            # The name of a group.
            words = ""
        elif token[0] == "<" and len(token) > 1:
            if address:
                yield _name(words), decoded(address)
                words = ""
            address = token[1:-1].strip()
        elif token[0] == "(" and len(token) > 1 and (address or "@" in words):
            comment = token[1:-1]
        elif not address or token.strip():
            words += token


def _name(words: str) -> str:
    return decoded(re.sub(_QUOTED, lambda quoted: unquoted(quoted[0]), words.strip()))


def unquoted(text: str) -> str:
    """Any other backslash stays: it is from a path on Windows."""
    return re.sub(r'\\([\\"])', r"\1", text[1:-1])


def instant(text: str) -> datetime | None:
    """In UTC, which a time without a zone is taken to be in. None for a zone that is not known."""
    for parse in (datetime.fromisoformat, _moment):
        with suppress(ValueError, OverflowError, IndexError, KeyError):
            moment = parse(text.strip())
            moment = moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
            # Such as the year 100 that came after 99, or Outlook's 4501 for none.
            return moment if 1900 < moment.year < 2200 else None
    return None


def _moment(text: str) -> datetime:
    """The library passes over whatever it does not know after the time, so that is read here."""
    if not (time := _TIME.search(text)):
        raise ValueError(text)
    hour = int(time["hour"])
    if time["half"]:
        hour = hour % 12 + 12 * (time["half"].upper() == "P")
    if time["sign"]:
        zone = f"{time['sign']}{time['hours']:0>2}{time['minutes'] or '00'}"
    else:
        zone = _ZONES[(time["name"] or "UTC").upper()]
    # As C's `ctime` writes it, the year comes after the time or the zone.
    late = re.match(r" +\d{4}\b", text[time.end() :])
    day = f"{text[: time.start()]} {time['year'] or (late[0] if late else '')}"
    return parsedate_to_datetime(f"{day} {hour}:{time['rest']} {zone}")
