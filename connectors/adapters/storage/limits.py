"""What a kind of storage cannot keep."""

import re
import unicodedata
from dataclasses import dataclass

SECOND = 10**9
WINDOWS_DEVICE = re.compile(r"(CON|PRN|AUX|NUL|(COM|LPT)[1-9¹²³]) *(\..*)?", re.I | re.S)


@dataclass(frozen=True)
class Limits:
    # `put` shows a file whole or not at all, so it needs no temporary name.
    atomic_put: bool = False
    # How many small new files `Backend.create` takes at once.
    together: int = 1
    # `Entry.version` differs after every edit, even one that keeps size and time. It then stands
    # for the time too. Otherwise files are hashed, unless the connector says `detect: time`.
    reliable_versions: bool = False
    # `stream` raises Retry unless all its bytes are of the entry's version, so nobody looks again.
    pinned_reads: bool = False
    # How finely it keeps a file's modification time, in nanoseconds. None if it cannot be set.
    tick_ns: int | None = None
    folder_times: bool = False
    # Without, folders are skipped: one exists for as long as it holds a file.
    empty_folders: bool = True
    symlinks: bool = False
    # Entries have `mode`, `uid` and `gid`, and `Wanted.mode` is kept.
    modes: bool = False
    # It keeps a `Wanted.closed` item private, by modes or otherwise.
    permissions: bool = False
    # It keeps `Wanted.attributes`.
    attributes: bool = False
    # Names that differ only in case, or only in Unicode's normal form, are one name.
    folds_case: bool = False
    folds_unicode: bool = False
    # Characters that no name can hold, and that none can end in.
    forbidden: str = ""
    forbidden_last: str = ""
    # Whether a name may hold bytes that are not UTF-8.
    raw_names: bool = False
    # In bytes of UTF-8. The second is for a whole id, so leaves out the root's own length.
    longest_name: int | None = None
    longest_id: int | None = None

    def fold(self, id: str) -> str:
        if self.folds_unicode:
            id = unicodedata.normalize("NFD", id)
        # Not casefold: servers go letter by letter, so that ß is not ss.
        return "".join(map(_upper, id)) if self.folds_case else id

    def fault(self, id: str) -> str | None:
        """What keeps a path from existing here."""
        raw = id.encode(errors="surrogateescape")
        if not self.raw_names and raw.decode(errors="replace") != id:
            return "a name that is not UTF-8"
        if found := next((each for each in self.forbidden if each in id), None):
            return f"a name with {found!r} in it"
        if found := next((n[-1] for n in id.split("/") if n[-1] in self.forbidden_last), None):
            return f"a name that ends in {found!r}"
        if self.longest_name and max(map(len, raw.split(b"/"))) > self.longest_name:
            return f"a name of more than {self.longest_name} bytes"
        if self.longest_id and len(raw) > self.longest_id:
            return f"a path of more than {self.longest_id} bytes"
        return None

    def losses(self, *, links: bool) -> list[str]:
        """For a plan. Only some sources have `links`. Each name at fault is reported by itself."""
        lost = []
        if not self.tick_ns:
            lost.append("modification times")
        elif self.tick_ns >= SECOND:
            lost.append("fractions of a second in times")
        if self.tick_ns and self.empty_folders and not self.folder_times:
            lost.append("the times of folders")
        if not self.empty_folders:
            lost.append("empty folders")
        if links and not self.symlinks:
            lost.append("symbolic links")
        if self.folds_case:
            lost.append("names that differ only in case")
        if self.folds_unicode:
            lost.append("names that differ only in Unicode's normal form")
        if printable := " ".join(filter(str.isprintable, self.forbidden)):
            lost.append(f"names with any of {printable}")
        return [f"The target cannot keep: {'; '.join(lost)}."] if lost else []


def _upper(letter: str) -> str:
    return upper if len(upper := letter.upper()) == 1 else letter
