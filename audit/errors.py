class Refused(Exception):
    """A request that Motion will not carry out. The message names the cause and the remedy."""
