"""Tickets, from Content Server itself or by way of OTDS."""

import secrets
from collections import Counter

from tests.doubles.opentext.members import member_properties
from tests.doubles.opentext.model import PASSWORD
from tests.doubles.opentext.protocol import API, Arguments, api, refuse
from tests.doubles.opentext.repository import Repository
from tests.doubles.server import json_reply, route

PARTITION = "Content Server Members"
_EXCHANGE = "urn:ietf:params:oauth:grant-type:token-exchange"
_USER_ID = "urn:opentext.com:oauth:string:user_id"


class SignIn(Repository):
    def __init__(self, **habits):
        super().__init__(**habits)
        # Users by (kind, ticket). The kinds are not interchangeable.
        self.tickets, self._uses = {}, Counter()
        # By id of an OAuth client, the user that it acts as. Its secret is PASSWORD.
        self.clients = {"motion-client": "motion"}
        # Who may get tickets for others.
        self.impersonators = {"Admin", "motion"}
        self.watchers.append(self._sign_out)

    def expire_tickets(self):
        """Those of OTDS too."""
        self.tickets.clear()

    def before(self, request):
        path = request.path.removeprefix(API)
        if path in (request.path, "/v1/ping") or (request.method, path) == ("POST", "/v1/auth"):
            return
        offered = [("OTCS", request.headers.get("OTCSTicket"))]
        if path == "/v1/auth":
            bearer = request.headers.get("Authorization", "").removeprefix("Bearer ")
            offered += [("OTDS", request.headers.get("OTDSTicket")), ("OAuth", bearer)]
        key = next((each for each in offered if each in self.tickets), None)
        if not key:
            refuse(401, "Authentication Required")
        self.user = self.tickets[key]
        self._uses[key] += 1
        if self._uses[key] == self.habits.ticket_uses:
            del self.tickets[key]

    @api("GET", "/v1/ping")
    def ping(self, request):
        return {"rest_api": [{"build": 2, "href": f"api/v{n}", "version": n} for n in (1, 2)]}

    @api("GET", "/v1/serverinfo")
    def server_info(self, request):
        server = {"advanced_versioning": True, "url": self.base_url, "version": "25.4"}
        return {"server": server | {"current_date": self.stamp()[0].rstrip("Z")}}

    @api("POST", "/v1/auth")
    def sign_in(self, request):
        arguments = Arguments(request)
        user = self._user_named(arguments["username"])
        if not user or arguments["password"] != PASSWORD:
            refuse(401, "Invalid username/password specified.")
        return {"ticket": self._issue("OTCS", user)}

    @api("GET", "/v1/auth")
    def current_user(self, request):
        ticket = self._issue("OTCS", self.user)
        return json_reply({"data": member_properties(self.user)}, headers={"OTCSTicket": ticket})

    @route("POST", "/otdsws/rest/authentication/credentials")
    def otds_sign_in(self, request):
        user = self._user_named(request.json.get("userName", ""))
        if not user or request.json.get("password") != PASSWORD:
            refuse(401, "Invalid credentials")
        return self._otds_ticket(user)

    @route("POST", "/otdsws/rest/authentication/ticketforuser")
    def otds_impersonate(self, request):
        asker = self.tickets.get(("OTDS", request.json.get("ticket")))
        if not asker:
            refuse(401, "Invalid ticket")
        return self._otds_ticket(self._impersonated(asker, request.json.get("userName", "")))

    @route("POST", "/otdsws/oauth2/token")
    def otds_token(self, request):
        form = request.form
        user = self.member(self.clients.get(form.get("client_id")))
        if not user or form.get("client_secret") != PASSWORD:
            refuse(401, "invalid_client")
        if (form.get("grant_type"), form.get("subject_token_type")) == (_EXCHANGE, _USER_ID):
            user = self._impersonated(user, form.get("subject_token", ""))
        elif form.get("grant_type") != "client_credentials":
            refuse(400, "unsupported_grant_type")
        token = self._issue("OAuth", user)
        return {"access_token": token, "token_type": "Bearer", "expires_in": 3600}

    def _impersonated(self, asker, name):
        if asker.name not in self.impersonators:
            refuse(403, "Impersonation is not allowed")
        user = name.endswith(f"@{PARTITION}") and self._user_named(name)
        return user or refuse(400, f"User {name} was not found")

    def _user_named(self, name):
        member = self.member(name.removesuffix(f"@{PARTITION}"))
        return member if member and not member.is_group else None

    def _otds_ticket(self, user):
        return {"userId": f"{user.name}@{PARTITION}", "ticket": self._issue("OTDS", user)}

    def _issue(self, kind, user):
        ticket = secrets.token_urlsafe()
        self.tickets[kind, ticket] = user
        return ticket

    def _sign_out(self, request):
        self.user = self.admin
