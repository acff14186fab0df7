"""Jobs from a share, or from whatever a test connects, into a stand-in for Content Server."""

import json

from connectors.models import Connector
from jobs.models import RuleSet
from jobs.undo.operations import undo
from motion.projects.applying import apply
from tests.doubles.opentext import PASSWORD
from tests.jobs.conftest import by_id


def settings_of(server, **more):
    own = {"url": server.base_url, "root": server.root.id}
    return own | {"username": "Admin", "password": PASSWORD} | more


def literal(*values):
    """A rule that gives these values."""
    return f"Values({', '.join(map(repr, values))})"


def ruled(name, type="", categories=(), **attributes):
    """A route for the item of this name."""
    route = {"name": name, "when": f"name = '{name}'", "categories": categories}
    return route | {"attributes": attributes} | ({"type": type} if type else {})


def errors_of(execution):
    return {id: error for id, error in by_id(execution, "error").items() if error}


class Migration:
    def __init__(self, engine, server, folder):
        self.engine, self.server, self.folder = engine, server, folder
        self.share, self.rules = folder / "share", None
        self.share.mkdir()
        self.share.chmod(0o755)
        self.read_from("filesystem", path=str(self.share))
        self.connect()

    def apply(self, **sections):
        (file := self.folder / "project.yml").write_text(json.dumps(sections))
        apply(file)

    def read_from(self, adapter, name="origin", **settings):
        self.source = f"{name}-{adapter}"
        self.apply(connectors={self.source: {"adapter": adapter} | settings})

    def connect(self, **settings):
        own = settings_of(self.server, **settings)
        self.apply(connectors={"otcs": {"adapter": "opentext"} | own})
        return Connector.objects.get(name="otcs")

    def put(self, path, content=None, mode=0o644):
        """A file on the share, which holds its own path unless it is given other content."""
        (file := self.share / path).parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(path.encode() if content is None else content)
        file.chmod(mode)
        return file

    def route(self, *routes, **sections):
        self.apply(rule_sets={"rules": {"routes": routes, "unmatched": "copy"}}, **sections)
        self.rules = RuleSet.objects.get(name="rules")

    def run(self, options=None, **fields):
        ends = {"source": self.source, "target": "otcs", "name": f"from-{self.source}"}
        own = {"rules": self.rules, "target_options": options or {}, "allow_deletes": 99}
        if fields.get("type") != "sync":
            del own["allow_deletes"]
        return self.engine.run(**ends | own | fields)

    def undo(self, execution):
        return self.engine.then(undo, execution)
