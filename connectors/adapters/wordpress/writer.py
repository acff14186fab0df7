"""Create and update items, and hold each reply against what was sent."""

from collections import defaultdict
from collections.abc import Callable, Sequence

from connectors.adapters.wordpress.client import Record
from connectors.adapters.wordpress.drafts import Draft
from connectors.adapters.wordpress.fingerprints import Fingerprints
from connectors.adapters.wordpress.gates import Find, Gates, post_of
from connectors.adapters.wordpress.records import Records
from connectors.adapters.wordpress.sending import Refusal, Request, Sender
from connectors.adapters.wordpress.site import Site, mapping
from connectors.adapters.wordpress.steps import Steps
from connectors.adapters.wordpress.vocabulary import MEDIUM, MENU, item_id
from connectors.errors import ItemError, Retry, Unsure
from connectors.item import Item
from connectors.writing import Written


class Writer:
    def __init__(
        self,
        site: Site,
        records: Records,
        find: Find,
        sender: Sender,
        gates: Gates,
        fingerprints: Fingerprints,
    ) -> None:
        self._site, self._records, self._find = site, records, find
        self._sender, self._gates, self._fingerprints = sender, gates, fingerprints

    def write(self, drafts: Sequence[Draft]) -> list[Written | ItemError]:
        all_steps = [Steps(draft, draft.held) for draft in drafts]
        made = self._make_terms(all_steps)
        self._claim_locations([each for each in all_steps if each.draft.kind.type == MENU])
        for steps in all_steps:
            if steps.held and steps.held.type == MEDIUM:
                self._compare_files(steps, steps.held)
        self._round(all_steps, Steps.unsticking)
        with self._gates.opened(post_of(each.draft) for each in all_steps if not each.held):
            self._round(all_steps, Steps.main)
        self._round(all_steps, Steps.rest)
        return [steps.error or self._written(steps, made) for steps in all_steps]

    def _round(self, all_steps: Sequence[Steps], choose: Callable[[Steps], set[str]]) -> None:
        going = [steps for steps in all_steps if not steps.error]
        for steps in going:
            steps.due = choose(steps)
        creating = choose is Steps.main
        while going := [s for s in going if not s.error and (s.due or (creating and not s.held))]:
            replies = self._sender.send([steps.request() for steps in going])
            taken, doubtful = defaultdict(list), []
            for steps, reply in zip(going, replies, strict=True):
                if isinstance(reply, Refusal):
                    steps.retreat(reply)
                    # An update can be refused half-way.
                    if steps.held and not (steps.due or steps.error):
                        doubtful.append(steps)
                elif isinstance(reply, ItemError):
                    reached = steps.begun or (steps.held and isinstance(reply, Retry))
                    steps.error = Unsure(str(reply)) if reached else reply
                else:
                    taken[steps.draft.kind.type].append((steps, reply))
            for type, pairs in taken.items():
                self._take(type, pairs)
            self._look_again(doubtful)

    def _take(self, type: str, replies: list[tuple[Steps, Record]]) -> None:
        records = [{"excerpt": ""} | record for _, record in replies]
        try:
            items = self._records.items(self._site.kinds[type], records)
        except ItemError as fault:
            for steps, _ in replies:
                steps.error = Unsure(f"It was written, but cannot be read back. {fault}")
            return
        for (steps, _), item in zip(replies, items, strict=True):
            if type == MEDIUM and not steps.held:
                steps.checksum = self._fingerprints.uploaded(steps.draft.change.item, item)
            steps.taken(item)

    def _look_again(self, all_steps: list[Steps]) -> None:
        by_id = {steps.held.id: steps for steps in all_steps if steps.held}
        found = self._find(list(by_id))
        for id, steps in by_id.items():
            if isinstance(item := found.get(id), Item):
                steps.held = item
            else:
                steps.error = Unsure(f"It was written, but cannot be read back. {item or ''}")

    def _written(self, steps: Steps, made: list[str]) -> Written:
        draft, held = steps.draft, steps.held
        assert held is not None
        return Written(
            held.id,
            self._fingerprints.digest(held, steps.checksum),
            held.stamp,
            unresolved=draft.unresolved,
            altered=steps.shortfalls(),
            note=" ".join(draft.notes),
            also_created=made,
            addresses=held.addresses,
        )

    def _compare_files(self, steps: Steps, held: Item) -> None:
        try:
            wanted, steps.checksum = self._fingerprints.checksums(steps.draft.change.item, held)
        except ItemError as fault:
            steps.error = fault
            return
        if wanted != steps.checksum:
            steps.draft.altered.append("Its file differs from the site's, which stays as it is.")

    def _make_terms(self, all_steps: list[Steps]) -> list[str]:
        """Those that items give by name. Returns the ids of the new ones."""
        wanted = sorted({term for steps in all_steps for term in steps.draft.new_terms})
        requests = [Request(self._site.kinds[type], None, {"name": name}) for type, name in wanted]
        replies = dict(zip(wanted, self._sender.send(requests), strict=True))
        for steps in all_steps:
            draft = steps.draft
            for type, name in draft.new_terms:
                reply = replies[type, name]
                if not isinstance(reply, ItemError):
                    draft.numbers[type].append(reply["id"])
                elif isinstance(reply, Refusal) and reply.code == "term_exists":
                    draft.numbers[type].append(int(reply.data["term_id"]))
                elif isinstance(reply, Retry):
                    # WordPress makes no second term of one name.
                    steps.error = Retry(str(reply), reply.after)
                else:
                    draft.altered.append(f"Its {type} {name!r} is not kept. {reply}")
            draft.new_terms = []
        return [
            item_id(t, r["id"]) for (t, _), r in replies.items() if not isinstance(r, ItemError)
        ]

    def _claim_locations(self, menus: list[Steps]) -> None:
        """A menu takes no place in the theme away from another."""
        if not (menus := [steps for steps in menus if steps.draft.values.get("locations")]):
            return
        locations = mapping(self._site.client.get("/wp/v2/menu-locations"))
        for steps in menus:
            draft, own = steps.draft, steps.held.attributes["locations"] if steps.held else ()
            for name in list(draft.values["locations"]):
                if name in own or (name in locations and not locations[name]["menu"]):
                    continue
                draft.values["locations"].remove(name)
                why = (
                    "another menu is there" if name in locations else "the theme has no such place"
                )
                draft.altered.append(f"It is not shown at {name!r}: {why}.")
