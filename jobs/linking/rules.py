"""One redirect, and its spelling for nginx and Apache.

Both match one regular expression against the host, the decoded path, a space and the query.
No byte of a URL goes into it as it is, other than a letter, a digit or one of `/_-`.
"""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from jobs.linking.urls import Url

_SPECIAL = re.compile(rb"[^\w/-]")
_SPECIAL_IN_QUERY = re.compile(rb"[^\w-]")
# nginx refuses a whole file for one parameter of 4,096 characters.
_LONGEST = 4000


class Rule(NamedTuple):
    old: Url
    new: Url
    # It does not match with further parameters, since they could name another item.
    exact: bool = False

    @property
    def pattern(self) -> str:
        host, path = _literal(self.old.domain.encode()), _literal(self.old.served_path)
        query = "&".join("=".join(map(_in_any_encoding, pair)) for pair in self.old.parameters)
        if not self.exact:
            query = rf"(?:\S*&)?{query}(?:&\S*)?" if query else r"\S*"
        return rf"^(?i:(?:www\.)?{host})(?::\d+)?{path}/? {query}$"

    @property
    def location(self) -> str:
        """nginx has no escape for a dollar."""
        return str(self.new).replace("$", "%24")

    @property
    def keeps_query(self) -> bool:
        return not (self.old.query or self.new.query or self.new.fragment)

    @property
    def fits(self) -> bool:
        return max(len(self.pattern), len(self.location)) <= _LONGEST


def nginx(rules: Iterable[Rule], number: int) -> Iterator[str]:
    """Plain keys would be faster, but ignore case and need hash sizes that can be set only once.
    `number` keeps the maps of several jobs apart."""
    variable = f"$motion_redirect_{number}"
    yield "# Include this file in the http block, and add to the old site's server block:\n"
    yield f"#     if ({variable}) {{ return 301 {variable}; }}\n"
    yield f'map "$host$uri $args" {variable} {{\n'
    for rule in rules:
        yield f'    "~{rule.pattern}" "{rule.location}{"$is_args$args" * rule.keeps_query}";\n'
    yield "}\n"


def apache(rules: Iterable[Rule], count: int) -> Iterator[str]:
    """A rule's own pattern would depend on the folder of the .htaccess, so a condition matches."""
    yield "# Include this file in the old site's VirtualHost, or put it first in its .htaccess.\n"
    yield "RewriteEngine On\n"
    if count:
        yield "# What other rules have made of a request is not redirected.\n"
        yield f"RewriteCond %{{ENV:REDIRECT_STATUS}} .\nRewriteRule ^ - [S={count}]\n"
    for rule in rules:
        location, flags = rule.location.replace("%", r"\%"), ",QSD" * (not rule.keeps_query)
        yield f'RewriteCond "%{{HTTP_HOST}}%{{REQUEST_URI}} %{{QUERY_STRING}}" "{rule.pattern}"\n'
        yield f'RewriteRule ^ "{location}" [R=301,L,NE{flags}]\n'


def _literal(text: bytes) -> str:
    return _SPECIAL.sub(lambda match: _escaped(match[0]), text).decode()


def _in_any_encoding(text: bytes) -> str:
    """Servers leave a query as it was sent."""

    def spellings(match: re.Match[bytes]) -> bytes:
        plain = _escaped(match[0].replace(b" ", b"+"))
        return b"(?:%s|(?i:%%%02X))" % (plain, ord(match[0]))

    return _SPECIAL_IN_QUERY.sub(spellings, text).decode()


def _escaped(byte: bytes) -> bytes:
    return rb"\." if byte == b"." else rb"\x%02X" % ord(byte)
