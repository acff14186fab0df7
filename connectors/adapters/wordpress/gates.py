"""WordPress takes comments only on open posts that are no drafts, so others open for a moment."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager

from connectors.adapters.wordpress import payloads
from connectors.adapters.wordpress.client import Record
from connectors.adapters.wordpress.drafts import Draft
from connectors.adapters.wordpress.names import number_in
from connectors.adapters.wordpress.sending import Request, Sender
from connectors.adapters.wordpress.site import Site
from connectors.adapters.wordpress.vocabulary import COMMENT
from connectors.errors import ItemError, Retry, Stop
from connectors.item import Item

Find = Callable[[Sequence[str]], Mapping[str, Item | ItemError]]
# By field, the value that keeps comments out and one that lets them in. Pending is not public.
_BARS = {"comment_status": ("closed", "open"), "status": ("draft", "pending")}


def post_of(draft: Draft) -> str:
    """The site's id of a comment's post. Empty for other items."""
    change = draft.change
    posts = (change.links.get(to, "") for type, to in change.item.references if type == "post")
    return next(posts, "") if draft.kind.type == COMMENT else ""


class Gates:
    def __init__(self, site: Site, sender: Sender, find: Find) -> None:
        self._site, self._sender, self._find = site, sender, find

    def bars(self, ids: Iterable[str]) -> dict[str, list[str]]:
        """By post, the fields that keep comments out."""
        return {post.id: fields for post in self._posts(ids) if (fields := _barring(post))}

    @contextmanager
    def opened(self, ids: Iterable[str]) -> Iterator[None]:
        """Where a post does not open, its comments are refused."""
        shut = [post for post in self._posts(ids) if _barring(post)]
        try:
            self._set([(p, {name: _BARS[name][1] for name in _barring(p)}) for p in shut])
            yield
        finally:
            self.close({post.id: _barring(post) for post in shut})

    def close(self, bars: Mapping[str, Sequence[str]]) -> None:
        """Put back those fields that are still as `opened` made them."""
        changes = []
        for post in self._posts(bars):
            lifted = (n for n in bars[post.id] if post.attributes.get(n) == _BARS[n][1])
            if fields := {name: _BARS[name][0] for name in lifted}:
                changes.append((post, fields))
        for (post, _), reply in zip(changes, self._set(changes), strict=True):
            if isinstance(reply, ItemError):
                fault = Retry if isinstance(reply, Retry) else Stop
                raise fault(f"{post.id} was opened for its comments, and is still open. {reply}")

    def _posts(self, ids: Iterable[str]) -> list[Item]:
        posts = []
        for id, post in self._find(sorted(set(filter(None, ids)))).items():
            if isinstance(post, ItemError):
                raise Retry(f"{id}, which is to get comments, cannot be read. {post}")
            posts.append(post)
        return posts

    def _set(self, changes: Sequence[tuple[Item, Record]]) -> list[Record | ItemError]:
        requests = []
        for post, fields in changes:
            kind = self._site.kinds[post.type]
            body = payloads.terms_of(kind, post) | fields
            requests.append(Request(kind, number_in(post.id), body))
        return self._sender.send(requests)


def _barring(post: Item) -> list[str]:
    return [name for name, (bar, _) in _BARS.items() if post.attributes.get(name) == bar]
