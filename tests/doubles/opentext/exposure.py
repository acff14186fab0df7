"""Who could get at each node after each request, to show that it was at no moment too open."""

from collections import defaultdict
from dataclasses import dataclass

from tests.doubles.opentext.repository import Repository


@dataclass(frozen=True)
class Moment:
    request: str
    path: str
    contents: list
    # Names of users, through groups and public access too. Administrators are left out.
    seers: set
    readers: set


class Exposure(Repository):
    def __init__(self, **habits):
        super().__init__(**habits)
        # By node, deleted ones too, its state after each request that may have changed it.
        self.moments = defaultdict(list)
        self.watchers.append(self._record)

    def who_may(self, right, node):
        users = (each for each in self.members.values() if not (each.is_group or each.is_admin))
        return {user.name for user in users if right in node.rights_of(user)}

    def ever_saw(self, node):
        """Who could see at least its name, now or after any request."""
        return self.who_may("see", node).union(*(each.seers for each in self.moments[node]))

    def ever_read(self, content):
        """Who could download these bytes after any request, as any version of any node."""
        moments = (each for history in self.moments.values() for each in history)
        return set().union(*(each.readers for each in moments if content in each.contents))

    def _record(self, request):
        for node in self.handled:
            files = [
                file for each in node.versions for file in (each.file, *each.renditions.values())
            ]
            contents = [file.content for file in files]
            seers, readers = self.who_may("see", node), self.who_may("see_contents", node)
            self.moments[node].append(Moment(self.log[-1], node.path, contents, seers, readers))
        self.handled.clear()
