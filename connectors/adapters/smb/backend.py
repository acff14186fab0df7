"""Writing to a share."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import partial

from connectors.adapters.filesystem.folders import lineage
from connectors.adapters.filesystem.items import FOLDER
from connectors.adapters.smb import descriptors as nt
from connectors.adapters.smb import messages, names, statuses
from connectors.adapters.smb.guard import Guard
from connectors.adapters.smb.looking import SmbLookout
from connectors.adapters.storage.backend import Content, Entry, Wanted
from connectors.errors import ItemError

_MAKE = nt.READ_ATTRIBUTES | nt.WRITE_ATTRIBUTES | nt.READ_CONTROL


class SmbBackend(SmbLookout):
    def fault(self, id: str) -> str | None:
        return names.fault(id)

    def review(self) -> Sequence[str]:
        lost = [names.REVIEW]
        if self.keeps_lists:
            lost.append(
                "The connector's account owns what it writes, and has full control of it. An "
                "inherited permission becomes the item's own."
            )
        return lost

    def _guard(self, wanted: Wanted, *, is_folder: bool) -> Guard:
        return Guard(self.principals, wanted, is_folder=is_folder)

    def excess(self, entry: Entry, wanted: Wanted) -> str | None:
        guard = self._guard(wanted, is_folder=entry.type == FOLDER)
        return guard.excess(entry) if self.keeps_lists else None

    @contextmanager
    def _made(
        self, path: str, wanted: Wanted, *, is_folder: bool, old: Entry | None = None
    ) -> Iterator[bytes]:
        """Open a new file or folder that has its list, as the server confirms.

        The list comes with the creation: no item is ever open to others, and an account that may
        only change files on the share needs no right to change lists.
        """
        creation = partial(messages.create, path, new=True)
        if is_folder:
            creation = partial(creation, _MAKE, messages.A_FOLDER)
        else:
            creation = partial(
                creation, _MAKE | nt.WRITE_DATA, messages.A_FILE, sharing=messages.NOTHING
            )
        handles: list[bytes] = []
        with ExitStack() as stack:

            def discard() -> None:
                if handles:
                    handles.clear()
                    stack.close()
                    self._delete(path)

            def attempt(descriptor: bytes) -> bytes:
                discard()
                handles.append(
                    stack.enter_context(self.share.opened(creation(descriptor=descriptor)))
                )
                return messages.answer_in(*self.share.send(messages.query_descriptor(*handles)))

            try:
                if self.keeps_lists:
                    self._guard(wanted, is_folder=is_folder).impose(attempt, old)
            except (OSError, ItemError):
                discard()
                raise
            yield handles[0] if handles else stack.enter_context(self.share.opened(creation()))

    def make_root(self, wanted: Wanted) -> None:
        root = self.share.root
        for place in lineage(root):
            try:
                self.share.visit(messages.create(self.share.path(place), nt.READ_ATTRIBUTES, 0))
            except FileNotFoundError:
                with suppress(FileExistsError):
                    self._mkdir(self.share.path(place), wanted if place == root else Wanted())
            except PermissionError:
                continue

    def mkdir(self, id: str, wanted: Wanted) -> None:
        self._mkdir(self.path(id), wanted)

    def _mkdir(self, path: str, wanted: Wanted) -> None:
        with self._made(path, wanted, is_folder=True):
            pass

    def put(self, id: str, content: Content, wanted: Wanted, old: Entry | None) -> None:
        with self._made(self.path(id), wanted, is_folder=False, old=old) as handle:
            offset, most = 0, self.share.chunk_size
            for chunk in content.chunks:
                start = 0
                while start < len(chunk):
                    request = messages.write(handle, offset + start, chunk[start : start + most])
                    if not (count := messages.count_in(*self.share.send(request))):
                        raise ItemError("The server takes no more of the file.")
                    start += count
                offset += start
            self.share.send(messages.flush(handle))
            if wanted.mtime_ns is not None:
                self.share.send(messages.set_time(handle, wanted.mtime_ns))

    def _change(self, path: str, access: int, *requests: messages.Request) -> list[bytes]:
        return list(map(statuses.sound, self.share.visit(messages.create(path, access), *requests)))

    def rename(self, old: str, new: str, *, replace: Entry | None) -> None:
        path = self.path(new)
        # Never with the host and share that a DFS share wants for opening.
        request = messages.rename(self.place(new).replace("/", "\\"), replace=bool(replace))
        with statuses.unless_locked(new):
            # Of a file that another has open, Windows only says "denied", and Samba replaces it.
            if replace:
                self.share.visit(messages.create(path, nt.DELETE, sharing=messages.NOTHING))
            self._change(self.path(old), nt.DELETE, request)

    def _set_list(self, id: str, descriptor: bytes) -> bytes:
        requests = messages.set_descriptor(descriptor), messages.query_descriptor()
        replies = self._change(self.path(id), nt.WRITE_DAC | nt.READ_CONTROL, *requests)
        return messages.answer_in(replies[-1])

    def dress(self, entry: Entry, wanted: Wanted) -> None:
        if self.keeps_lists:
            self._guard(wanted, is_folder=True).impose(partial(self._set_list, entry.id))

    def narrow(self, entry: Entry, wanted: Wanted) -> bool:
        if less := self.keeps_lists and self._guard(wanted, is_folder=False).narrowed(entry):
            self._set_list(entry.id, less)
        return bool(less)

    def set_time(self, id: str, mtime_ns: int) -> None:
        self._change(
            self.path(id), nt.WRITE_ATTRIBUTES, messages.set_time(messages.OPENED, mtime_ns)
        )

    def remove(self, entry: Entry) -> None:
        with statuses.unless_locked(entry.id):
            self._delete(self.path(entry.id))
        if entry.type == FOLDER:
            self.forget()

    def _delete(self, path: str) -> None:
        self._change(path, nt.DELETE, messages.delete())
