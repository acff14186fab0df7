"""Messages and mbox files, and what the adapter makes of them."""

import base64
import re

from connectors.adapters.mail.source import MailAdapter
from connectors.item import Unseen

SEPARATOR = b"From ann@example.com Fri Mar  1 13:05:00 2024\n"


def letter(subject, text="Hello\n", files=(), **headers):
    """`files` are pairs of name and bytes. A header that is None is left out."""
    own = {"From": "Ann <ann@example.com>", "Subject": subject, "Message_ID": f"<{subject}@x>"}
    own |= {"Date": "Fri, 1 Mar 2024 14:05:00 +0100"} | headers
    head = "".join(f"{name.replace('_', '-')}: {value}\n" for name, value in own.items() if value)
    if not files:
        return f"{head}\n{text}".encode()
    parts = "".join(
        f'--b\nContent-Type: application/pdf; name="{name}"\nContent-Transfer-Encoding: base64\n\n'
        f"{base64.encodebytes(content).decode()}"
        for name, content in files
    )
    return (
        f"{head}Content-Type: multipart/mixed; boundary=b\n\n--b\n\n{text}{parts}--b--\n".encode()
    )


def mbox(*letters):
    return b"".join(
        SEPARATOR + re.sub(rb"(?m)^(>*From )", rb">\1", each) + b"\n" for each in letters
    )


def put(root, files):
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content)
    return root


def opened(path, **settings):
    return MailAdapter(MailAdapter.Settings.read({"path": str(path)} | settings))


def contents(item):
    return {each.name: b"".join(each.chunks()) for each in item.attachments}


class Scanned:
    """Read in full by another adapter than the one that scanned, as in a runner."""

    def __init__(self, path, **settings):
        with opened(path, **settings) as scanner, opened(path, **settings) as reader:
            found = list(scanner.scan())
            self.remarks = scanner.remarks()
            self.unseen = {each.id: each.reason for each in found if isinstance(each, Unseen)}
            self.items = list(reader.read([each for each in found if not isinstance(each, Unseen)]))
            self.contents = {item.id: contents(item) for item in self.items}
        self.messages = [item for item in self.items if item.type == "message"]
        self.originals = [self.contents[item.id]["content"] for item in self.messages]
        self.by_subject = {item.attributes.get("subject"): item for item in self.messages}
        self.states = {item.id: (item.path, item.stamp) for item in self.messages}
