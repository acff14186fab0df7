"""One item's way onto the site: what each request holds, and what to try after a refusal."""

import re
import secrets
from dataclasses import dataclass, field

from connectors.adapters.wordpress import fitting, payloads
from connectors.adapters.wordpress.client import Record
from connectors.adapters.wordpress.differences import NO_MAIL, differences, sentence
from connectors.adapters.wordpress.drafts import Draft
from connectors.adapters.wordpress.names import LOWEST, number_in
from connectors.adapters.wordpress.records import fields_of
from connectors.adapters.wordpress.sending import Refusal, Request
from connectors.adapters.wordpress.vocabulary import COMMENT, MEDIUM, MENU, META, USER
from connectors.errors import ItemError
from connectors.item import Item

# Set by the creation, if at all.
_FIXED = {USER: {"login"}, MEDIUM: {"filename"}, MENU: {"slug"}, COMMENT: {"type"}}
# An upload has its fields in the address, so the long ones follow.
_WITH_A_FILE = {
    *("filename", "title", "slug", "status", "date", "comment_status", "ping_status"),
    *("author", "attached_to"),
}
_LONGEST_IN_ADDRESS = 300
# An item can do without these, and never is more public for it.
_OPTIONAL = {
    *("template", "format", "slug", "url", "email", "target", "locations", "author"),
    *("author_email", "author_url", "author_ip"),
}
_FIELD_BY_CODE = {
    "rest_invalid_author": "author",
    "rest_comment_author_invalid": "author",
    "rest_comment_invalid_author": "author",
    "duplicate_term_slug": "slug",
    "rest_user_invalid_slug": "slug",
    "existing_user_email": "email",
    "rest_user_invalid_email": "email",
    "rest_invalid_menu_location": "locations",
}
_ADVICE = {
    "rest_comment_closed": "Turn off closing comments on old posts, in Settings > Discussion.",
    "rest_user_invalid_username": "Give it another login with the target's option `users`.",
    "rest_upload_sideload_error": "The site must allow this type of file, and have room for it.",
}
# Any tag but those that WordPress lets a visitor use.
_RICH = re.compile(
    r"<(?!(a|abbr|acronym|b|blockquote|cite|code|del|em|i|q|s|strike|strong)\b)[a-z]", re.I
)


def is_spoilt_by_updates(comment: Item) -> bool:
    """An update strips a comment of most tags, unless an editor of the site wrote it."""
    return comment.type == COMMENT and bool(_RICH.search(comment.attributes["content"]))


@dataclass(slots=True)
class Steps:
    draft: Draft
    # As the site has it by now.
    held: Item | None
    error: ItemError | None = None
    # Whether the site has taken any write.
    begun: bool = False
    # Of a medium's file on the site.
    checksum: str = ""
    # The names that the next request carries, and those that any has carried.
    due: set[str] = field(default_factory=set)
    tried: set[str] = field(default_factory=set)
    # By name, WordPress's reason.
    refused: dict[str, str] = field(default_factory=dict)
    # Fields that only get a creation past WordPress's checks.
    stand_ins: Record = field(default_factory=dict)

    # The three rounds of a write. Each gives the names to send in it.

    def unsticking(self) -> set[str]:
        """WordPress refuses a password for a post that is sticky so far."""
        sticky = self.held and self.held.attributes.get("sticky")
        return (
            {"sticky"} & self.draft.names if sticky and self.draft.values.get("password") else set()
        )

    def main(self) -> set[str]:
        draft, held = self.draft, self.held
        # A fault in these is found only after the item is stored.
        later = {name for name in draft.values if name.startswith(META) or name == "locations"}
        if held:
            if held.attributes.get("protected"):
                later.add("sticky")
            return self._lacking(held, exactly=draft.kind.family == "post") - later
        if draft.kind.type == MEDIUM:
            long = len(draft.values.get("title", "")) > _LONGEST_IN_ADDRESS
            return draft.names & _WITH_A_FILE - ({"title"} if long else set())
        return draft.names - later - ({"type"} if draft.kind.type == COMMENT else set())

    def rest(self) -> set[str]:
        assert self.held is not None
        if self.begun and is_spoilt_by_updates(self.held):
            return set()
        return self._lacking(self.held, exactly=False)

    def request(self) -> Request:
        draft, kind, item = self.draft, self.draft.kind, self.draft.change.item
        fields = fields_of(kind)
        if self.held:
            body = payloads.update(draft, self.due, self.held)
            return Request(kind, number_in(self.held.id), body, fields, key=item.id)
        body = payloads.creation(draft, self.due)
        # WordPress would take a comment by nobody for the account's own.
        if kind.type == COMMENT and not body.keys() & {"author", "author_name"}:
            self._stand_in()
        body |= self.stand_ins
        if kind.type == USER:
            body |= {"roles": [LOWEST], "password": secrets.token_urlsafe(32)}
            body.setdefault("email", _no_mail())
        if not body.get("excerpt"):
            # WordPress would render the whole content to make one up.
            fields = [name for name in fields if name != "excerpt.raw"]
        file = item.attachments[0] if kind.type == MEDIUM else None
        return Request(kind, None, body, fields, file=file, key=item.id)

    def taken(self, held: Item) -> None:
        # A creation leaves out what is empty, and WordPress may have filled that in.
        omitted = () if self.held else (n for n, value in self.draft.values.items() if not value)
        self.tried |= self.due - {*self.stand_ins, *omitted}
        self.held, self.begun, self.due, self.stand_ins = held, True, set(), {}

    def retreat(self, refusal: Refusal) -> None:
        """Leave what can still be tried in `due`, or else give up."""
        if refusal.code in ("comment_duplicate", "rest_comment_author_data_required"):
            if not self.stand_ins:
                self._stand_in()
                return
        elif names := self._blamed(refusal):
            self.refused |= dict.fromkeys(names, refusal.words)
            self.due -= names
            return
        advice = (
            words for code, words in _ADVICE.items() if code in str(refusal.data) + refusal.code
        )
        self.error, self.due = ItemError(" ".join([str(refusal), *advice])), set()

    def shortfalls(self) -> list[str]:
        draft, held = self.draft, self.held
        assert held is not None
        said = [
            f"Its {name} is not kept. {self.refused[name]}"
            if name in self.refused
            else sentence(draft, name, held)
            for name in differences(draft, held)
        ]
        email = str(held.attributes.get("email"))
        if email.endswith(NO_MAIL) and email != draft.values.get("email"):
            said.append(
                f"It has the stand-in address {email}. Set a real one in WordPress, or name an "
                "existing user in its place with the target's option `users`."
            )
        return [*draft.altered, *said]

    def _stand_in(self) -> None:
        """An update, which is not checked, then puts the real values in."""
        self.stand_ins = {"author_email": _no_mail()}
        if not self.draft.values.get("author_name"):
            self.stand_ins["author_name"] = "Anonymous"

    def _lacking(self, held: Item, *, exactly: bool) -> set[str]:
        draft = self.draft
        names = set(differences(draft, held))
        if exactly:
            texts = (n for n, value in draft.values.items() if value and isinstance(value, str))
            names.update(n for n in texts if draft.values[n] != held.attributes.get(n))
        return names - self.tried - self.refused.keys() - _FIXED.get(draft.kind.type, set())

    def _blamed(self, refusal: Refusal) -> set[str]:
        spelt = {fitting.FIELDS.get(name, name): name for name in self.due}
        fields = [*refusal.faults, _FIELD_BY_CODE.get(refusal.code, "")]
        names = {spelt[field] for field in fields if field in spelt}
        if names and names <= _OPTIONAL:
            return names
        meta = {name for name in self.due if name.startswith(META)}
        words = re.findall(r"[\w.-]+", f"{refusal.words} {refusal.data.get('key', '')}")
        if named := {name for name in meta if {name, name.removeprefix(META)} & {*words}}:
            return named
        # The item is there, so it does not fail for its further fields.
        return set(self.due) if self.begun or meta else set()


def _no_mail() -> str:
    return f"nobody-{secrets.token_hex(4)}{NO_MAIL}"
