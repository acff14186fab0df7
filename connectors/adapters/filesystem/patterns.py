"""Walk a tree of folders, as far as `include` and `exclude` want it."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, Protocol, TypeVar

from pathspec import GitIgnoreSpec

from connectors.adapters.filesystem.folders import STAGED_NAME, check_id, lineage, split
from connectors.adapters.filesystem.items import FOLDER
from connectors.errors import ItemError
from connectors.item import Unseen


class Listed(Protocol):
    @property
    def id(self) -> str: ...

    @property
    def type(self) -> str: ...


T = TypeVar("T", bound=Listed)


class Patterns:
    def __init__(self, settings: Mapping[str, Any], hidden: str | None = None) -> None:
        """`hidden` is the id of a folder that is left out whatever the settings say."""
        self.include = GitIgnoreSpec.from_lines(settings["include"])
        self.exclude = GitIgnoreSpec.from_lines(settings["exclude"])
        self.hidden = hidden

    def allow(self, id: str) -> bool:
        """An id does not tell a file from a folder, so the patterns must let both through."""
        try:
            check_id(id)
        except ItemError:
            return False
        include, exclude, steps = self.include, self.exclude, lineage(id)
        if len(include) and not (include.match_file(id) and include.match_file(id + "/")):
            return False
        if self.hidden in steps or any(STAGED_NAME.fullmatch(split(step)[1]) for step in steps):
            return False
        return not (exclude.match_file(id) or any(exclude.match_file(s + "/") for s in steps))

    def walk(self, listing: Callable[[str], Iterable[T | Unseen]]) -> Iterator[T | Unseen]:
        include, exclude, hidden = self.include, self.exclude, self.hidden
        patterns = bool(len(include) or len(exclude))
        # With `include`, a folder counts only once something in it does.
        waiting: list[tuple[str, list[T]]] = [("", [])]
        given: set[str] = set()
        while waiting:
            parent, held = waiting.pop()
            for found in listing(parent):
                if isinstance(found, Unseen):
                    yield found
                    continue
                is_folder = found.type == FOLDER
                path = found.id + "/" if is_folder else found.id
                if found.id == hidden or (patterns and exclude.match_file(path)):
                    continue
                wanted = not (patterns and len(include)) or include.match_file(path)
                if wanted:
                    if held:
                        yield from (folder for folder in held if folder.id not in given)
                        given.update(folder.id for folder in held)
                        held = []
                    yield found
                if is_folder:
                    waiting.append((found.id, [] if wanted else [*held, found]))
