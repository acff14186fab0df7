"""Both ways of signing in to Sites."""

from secrets import token_hex

from tests.doubles.server import Double, Response, route

ACCOUNT = {"username": "motion", "password": "welcome-sites"}


def error(status, message):
    return {"errorCode": 0, "message": message}, status


class Tickets(Double):
    def __init__(self):
        super().__init__()
        # Clear it to make them all expire.
        self.tickets = set()

    def before(self, request):
        if not request.path.startswith("/sites/REST/"):
            return None
        ticket, token = request.args.get("multiticket"), request.headers.get("X-CSRF-Token", "")
        by_cas = ticket in self.tickets and (request.method == "GET" or token == ticket)
        if not (by_cas or token[::-1] in self.tickets):
            if request.headers.get("Pragma") == "auth-redirect=false":
                return error(500, f"The ticket {ticket or token} is not valid.")
            return Response("<html>Sign in</html>", content_type="text/html")
        if request.headers.get("Accept") != "application/json":
            return Response("<assetBean/>", content_type="application/xml")
        return None

    @route("POST", "/cas/v1/tickets")
    def granting_ticket(self, request):
        if not self._knows(request):
            return Response("error.authentication.credentials.bad", 400)
        # As behind a proxy, it names a host that is not the one that was asked.
        return Response("", 201, {"Location": "http://localhost:1/cas/v1/tickets/TGT-1"})

    @route("POST", "/cas/v1/tickets/TGT-1")
    def multiticket(self, request):
        return Response(self._issue()) if request.form["service"] == "*" else Response("", 400)

    @route("POST", "/sites/Satellite")
    def process_ticket(self, request):
        asked = [request.form[name] for name in ("pagename", "action", "service")]
        granted = self._knows(request) and asked == ["fatwire/wem/sso/processticket", "ticket", "*"]
        return Response(f"\n\n{self._issue()}\n" if granted else "")

    @route("POST", "/sites/wem/service/encrypttoken")
    def encrypt(self, request):
        return {"encryptedtoken": request.form["multiticket"][::-1]}

    def _knows(self, request):
        return all(request.form.get(name) == value for name, value in ACCOUNT.items())

    def _issue(self):
        self.tickets.add(ticket := f"ST-{token_hex(8)}-cas")
        return ticket
