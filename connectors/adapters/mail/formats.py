"""A file of one message. Its bytes tell the format, since programs give either ending to both."""

from connectors.adapters.mail import mime
from connectors.adapters.mail.message import Message, Source
from connectors.errors import ItemError

_COMPOUND_FILE = bytes.fromhex("d0cf11e0a1b11ae1")


def parse(source: Source) -> Message:
    """Raises ItemError for a file that holds no message."""
    if mime.start_of(source(), len(_COMPOUND_FILE)) == _COMPOUND_FILE:
        # Imported here, since most mail is not Outlook's.
        from connectors.adapters.mail import outlook

        return outlook.parse(b"".join(source()))
    message = mime.parse(source)
    if "headers" not in message.facts:
        raise ItemError("It cannot be read as an email: it does not start with headers.")
    return message
