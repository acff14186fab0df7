from audit.errors import Refused


class Unreachable(Refused):
    """The fault is the server's and not this report's, so the next would fare no better."""
