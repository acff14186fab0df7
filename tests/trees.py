"""Make and compare folders with code that is independent of Motion's."""

import os
import stat


def make_tree(root, files):
    """`files` gives content by path. A path that ends in a slash is a folder."""
    root.mkdir(exist_ok=True)
    for name, content in files.items():
        path = root / name
        if name.endswith("/"):
            path.mkdir(parents=True, exist_ok=True)
        else:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return root


def _walk(root):
    for folder, folders, files in os.walk(root):
        for name in folders + files:
            path = os.path.join(folder, name)
            yield os.path.relpath(path, root), path, os.lstat(path)


def snapshot(root):
    """All that a faithful copy keeps: kind, mode, time and content, by path."""
    found = {}
    for name, path, status in _walk(root):
        content = None
        if stat.S_ISLNK(status.st_mode):
            content = os.readlink(path)
        elif stat.S_ISREG(status.st_mode):
            with open(path, "rb") as file:
                content = file.read()
        found[name] = (status.st_mode, status.st_mtime_ns, content)
    return found


def traces(root):
    """What any write would alter."""
    return {name: (status.st_ino, status.st_ctime_ns) for name, _, status in _walk(root)}


def mode(path):
    return stat.S_IMODE(path.lstat().st_mode)


def contents(root):
    """Text by path, in order. A folder has None."""
    found = {name: content for name, (_, _, content) in sorted(snapshot(root).items())}
    return {name: None if data is None else data.decode() for name, data in found.items()}
