"""Pairs of real systems, with the random changes that people make to them."""

import itertools
import shutil

from tests.trees import contents

_numbers = itertools.count()


def fresh():
    return f"text {next(_numbers)}"


class Folders:
    """Few names, so that paths return, swap and change their kind."""

    def __init__(self, engine, root):
        self.source, self.target = root / "source", root / "target"
        self.source.mkdir()
        self.target.mkdir()
        (self.source / "kept").write_text("It keeps the store recognisable.")
        for name in ("source", "target"):
            engine.connect(name, "filesystem", path=root / name)

    def state(self, side):
        return contents(getattr(self, side))

    def related(self, ids, *states):
        """What cannot follow the source while these stay as they are."""
        known = {id for state in states for id in state}
        within = lambda inner, outer: f"{inner}/".startswith(f"{outer}/")  # noqa: E731
        return {a for a in known for b in ids if within(a, b) or within(b, a)}

    def editable(self, state):
        return {id for id, text in state.items() if text and id != "kept"}

    def edit_target(self, id):
        (self.target / id).write_text(fresh())

    def change_source(self, chance):
        paths = [self.source / id for id in self.state("source") if id != "kept"]
        files = [path for path in paths if path.is_file()]
        folder = chance.choice([self.source, *(path for path in paths if path.is_dir())])
        new = folder / chance.choice("abcd")
        old = chance.choice(paths) if paths else new
        kind = chance.choice(["create"] * 4 + ["folder", "edit", "move", "move", "delete", "swap"])
        if kind in ("create", "folder") and not new.is_dir():
            new.unlink(missing_ok=True)
            new.write_text(fresh()) if kind == "create" else new.mkdir()
        elif kind == "edit" and files:
            chance.choice(files).write_text(fresh())
        elif kind == "move" and paths and not new.is_relative_to(old):
            if not new.exists() or (new.is_file() and old.is_file()):
                old.rename(new)
        elif kind == "delete" and paths:
            shutil.rmtree(old) if old.is_dir() else old.unlink()
        elif kind == "swap" and len(files) > 1:
            one, other = chance.sample(files, 2)
            one.rename(aside := self.source / "aside")
            other.rename(one)
            aside.rename(other)


class Databases:
    SCHEMA = """
        CREATE TABLE node (id INTEGER PRIMARY KEY, label TEXT, parent INTEGER REFERENCES node);
        CREATE TABLE leaf (
            id INTEGER PRIMARY KEY, label TEXT,
            parent INTEGER NOT NULL REFERENCES node ON DELETE CASCADE
        );
    """

    def __init__(self, engine, make_source, make_target):
        self.source = make_source(self.SCHEMA + "INSERT INTO node VALUES (0, 'kept', NULL);")
        self.target = make_target(self.SCHEMA)
        for name in ("source", "target"):
            engine.connect(name, "database", url=getattr(self, name).url)

    def state(self, side):
        return {
            f"{table}:{id}": (label, parent)
            for table in ("leaf", "node")
            for id, label, parent in getattr(self, side).rows(f"SELECT * FROM {table} ORDER BY id")
        }

    def related(self, ids, *states):
        edges = {(id, f"node:{row[1]}") for state in states for id, row in state.items()}
        return _reached(ids, edges) | _reached(ids, {(b, a) for a, b in edges})

    def editable(self, state):
        return state.keys() - {"node:0"}

    def edit_target(self, id):
        table, key = id.split(":")
        self.target.run(f"UPDATE {table} SET label = '{fresh()}' WHERE id = {key}")

    def change_source(self, chance):
        state, run = self.state("source"), self.source.run
        table, key, other = chance.choice(["node", "leaf"]), *chance.sample(range(1, 7), 2)
        nodes = [id.removeprefix("node:") for id in state if id.startswith("node")]
        # Any node, so that cycles come about.
        parent = chance.choice(nodes + ["NULL"] * (table == "node"))
        kind = chance.choice(["edit", "move", "delete", "key"])

        def repoint(to):
            for referrer in ("node", "leaf") if table == "node" else ():
                run(f"UPDATE {referrer} SET parent = {to} WHERE parent = {key}")

        if f"{table}:{key}" not in state:
            run(f"INSERT INTO {table} VALUES ({key}, '{fresh()}', {parent})")
        elif kind == "edit":
            run(f"UPDATE {table} SET label = '{fresh()}' WHERE id = {key}")
        elif kind == "move":
            run(f"UPDATE {table} SET parent = {parent} WHERE id = {key}")
        elif kind == "delete":
            repoint(0)
            run(f"DELETE FROM {table} WHERE id = {key}")
        elif f"{table}:{other}" not in state:
            run(f"INSERT INTO {table} SELECT {other}, label, parent FROM {table} WHERE id = {key}")
            repoint(other)
            run(f"DELETE FROM {table} WHERE id = {key}")


def _reached(ids, edges):
    found = set(ids)
    while more := {b for a, b in edges if a in found} - found:
        found |= more
    return found
