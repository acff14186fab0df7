"""What a site says about itself: its addresses, the account, and its types of content."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from connectors.adapters.wordpress import vocabulary
from connectors.adapters.wordpress.client import Client, Record, error_in
from connectors.adapters.wordpress.vocabulary import COMMENT, USER, Family
from connectors.errors import ItemError, Retry, Stop
from connectors.http import Rejected

# These belong to a theme, and most have no numbers.
_THEME = {"wp_template", "wp_template_part", "wp_global_styles", "wp_font_family", "wp_font_face"}
# The state of a person's editor window, which changes as they click.
_NOT_CONTENT = {"persisted_preferences"}


@dataclass
class Kind:
    """An item type, and where the REST API has it."""

    type: str
    family: Family
    # WordPress's name for it.
    name: str
    route: str
    # The route's entry in the API's index, as OPTIONS gives it: `endpoints` and `schema`.
    options: Record = field(default_factory=dict)
    # For a post type: its taxonomies, by the field that holds their terms.
    taxonomies: dict[str, "Kind"] = field(default_factory=dict)
    # For a taxonomy: its post types, those that the API does not show too.
    classifies: Sequence[str] = ()

    @cached_property
    def properties(self) -> Record:
        return mapping(mapping(self.options.get("schema")).get("properties"))

    @cached_property
    def meta(self) -> Record:
        """The schema of each custom field that the site exposes."""
        fields = mapping(mapping(self.properties.get("meta")).get("properties"))
        return {key: mapping(schema) for key, schema in fields.items() if key not in _NOT_CONTENT}

    def endpoint(self, method: str) -> Record:
        """With its `args`, and any `allow_batch`. Empty if the route lacks the method."""
        return next((e for e in self.options.get("endpoints", ()) if method in e["methods"]), {})

    def arguments(self, method: str) -> Record:
        return mapping(self.endpoint(method).get("args"))


class Site:
    """Each fact is asked for when it is first needed, and once."""

    def __init__(self, client: Client) -> None:
        self.client = client

    @cached_property
    def index(self) -> Record:
        """Has `name`, `home` (where visitors go), `url` (where its files are) and `gmt_offset`."""
        advice = "Check `url`, and that no plugin or firewall turns the REST API off."
        try:
            reply = self.client.request("GET", "/", {"_fields": "name,url,home,gmt_offset"})
        except Rejected as refusal:
            known = error_in(refusal.reply)
            verdict = "refuses its REST API" if known else "does not answer as WordPress does"
            raise Stop(f"{self.client.url} {verdict}. {refusal} {advice}") from None
        try:
            index = mapping(self.client.decode(reply))
        except ItemError as fault:
            if '"gmt_offset"' in reply.text:
                raise Stop(str(fault)) from None
            index = {}
        if "home" not in index:
            raise Stop(f"{self.client.url} does not answer as WordPress does. {advice}")
        return index

    @property
    def home(self) -> str:
        return str(self.index["home"]).rstrip("/")

    @cached_property
    def account(self) -> Record:
        fields = "id,username,link,roles,capabilities,registered_date"
        account: Record = self._ask("/wp/v2/users/me", context="edit", _fields=fields)
        rights = [name for name, held in mapping(account["capabilities"]).items() if held]
        if not any(name.startswith("edit_") for name in rights):
            raise Stop(
                f"{account['username']!r} may not edit anything on {self.client.url}, and so "
                "cannot read content as it is stored. Use an administrator's account."
            )
        return account

    def can(self, capability: str) -> bool:
        return bool(self.account["capabilities"].get(capability))

    @cached_property
    def founder(self) -> Record:
        """The oldest user that the account sees. The installer makes one, and dates it."""
        if not self.can("list_users"):
            return self.account
        fields = "id,registered_date"
        users = self._ask("/wp/v2/users", context="edit", orderby="id", per_page=1, _fields=fields)
        return next(iter(users), self.account)

    @cached_property
    def kinds(self) -> dict[str, Kind]:
        """By item type: those that can be listed."""
        kinds = {kind.type: kind for kind in self._declared if _can_be_listed(kind)}
        for kind in kinds.values():
            kind.taxonomies = {f: each for f, each in kind.taxonomies.items() if each.type in kinds}
        return kinds

    @property
    def unlisted(self) -> list[str]:
        """The types whose routes are switched off, or are not WordPress's usual ones."""
        return [kind.type for kind in self._declared if kind.type not in self.kinds]

    def term_type(self, taxonomy: str) -> str:
        return vocabulary.term_type(taxonomy, self._post_types)

    @cached_property
    def archive_titles(self) -> dict[str, str]:
        types = mapping(self._ask("/wp/v2/types", context="edit"))
        return {name: each["labels"].get("archives") for name, each in types.items()}

    @cached_property
    def _post_types(self) -> Record:
        return mapping(self._ask("/wp/v2/types"))

    @cached_property
    def _declared(self) -> list[Kind]:
        _ = self.account  # A wrong password is refused by its name, before anything else fails.
        taxonomies = mapping(self._ask("/wp/v2/taxonomies"))
        terms = {
            name: Kind(self.term_type(name), "term", name, _route(each), classifies=each["types"])
            for name, each in taxonomies.items()
        }
        posts = [
            Kind(
                name,
                "post",
                name,
                _route(each),
                taxonomies={taxonomies[t]["rest_base"]: terms[t] for t in each["taxonomies"]},
            )
            for name, each in self._post_types.items()
            if name not in _THEME
        ]
        users = Kind(USER, "user", USER, "/wp/v2/users")
        comments = Kind(COMMENT, "comment", COMMENT, "/wp/v2/comments")
        kinds = [users, *terms.values(), *posts, comments]
        routes: Record = {}
        for namespace in set(map(_namespace, [*taxonomies.values(), *self._post_types.values()])):
            routes |= mapping(self._ask(f"/{namespace}", context="help").get("routes"))
        for kind in kinds:
            kind.options = routes.get(kind.route, {})
        return kinds

    def _ask(self, route: str, **params: Any) -> Any:
        """Something without which no item can be read."""
        _ = self.index
        try:
            return self.client.get(route, **params)
        except Retry:
            raise
        except ItemError as fault:
            raise Stop(f"Cannot read {route}, which Motion needs. {fault}") from None


def mapping(value: Any) -> Record:
    """PHP gives an empty object as `[]`."""
    return value if isinstance(value, dict) else {}


def _namespace(declared: Record) -> str:
    return str(declared.get("rest_namespace") or "wp/v2").strip("/")


def _route(declared: Record) -> str:
    return f"/{_namespace(declared)}/{declared['rest_base']}"


def _can_be_listed(kind: Kind) -> bool:
    needed = {"context", "include", "page", "per_page", "orderby"}
    return needed <= kind.arguments("GET").keys() and "id" in kind.properties
