"""Two folders: what is in them at first, how the source changes, and how they are read."""

import hashlib
import itertools
import os
import stat

_NAMES = ["report {}.txt", "données-{}.bin", "{}", "100% {}.tar.gz"]


class Folders:
    def __init__(self, random, source, target):
        self.random, self.source, self.target = random, source, target
        self._numbers = itertools.count()
        source.mkdir()
        target.mkdir()
        (target / "somebody else's.txt").write_text("It stays.")
        self._strangers = read(target)
        self._add(folders=6, files=48)
        (source / "link").symlink_to("nowhere")

    def connectors(self):
        ends = {"source": self.source, "target": self.target}
        return {name: {"adapter": "filesystem", "path": str(path)} for name, path in ends.items()}

    def change(self, *, removing):
        random = self.random
        for file in random.sample(self._files(), 10):
            self._write(file)
        if removing:
            for file in random.sample(self._files(), 6):
                file.rename(self._new_path())
            for file in random.sample(self._files(), 6):
                file.unlink()
            # Two files change places, one gives way to a folder, and a folder is renamed.
            first, second, third = random.sample(self._files(), 3)
            aside = first.rename(self._new_path())
            second.rename(first)
            aside.rename(second)
            third.unlink()
            third.mkdir()
            folder = random.choice(self._folders()[1:])
            folder.rename(folder.with_name(f"renamed {next(self._numbers)}"))
        self._add(folders=2, files=8)

    def expected(self):
        return read(self.source) + self._strangers

    def found(self):
        return read(self.target)

    exact = found

    def _add(self, *, folders, files):
        for _ in range(folders):
            self._new_path().mkdir()
        for _ in range(files):
            self._write(self._new_path())

    def _write(self, file):
        file.write_bytes(self.random.randbytes(self.random.choice([0, 40, 900, 5000, 70_000])))
        file.chmod(self.random.choice([0o644, 0o600, 0o755]))
        os.utime(file, (1_600_000_000 + next(self._numbers),) * 2)

    def _new_path(self):
        name = self.random.choice(_NAMES).format(next(self._numbers))
        return self.random.choice(self._folders()) / name

    def _folders(self):
        return sorted(self.source.glob("**"))

    def _files(self):
        return sorted(path for path in self.source.rglob("*") if path.is_file())


def read(root):
    return [(str(path.relative_to(root)), _describe(path)) for path in root.rglob("*")]


def _describe(path):
    status = path.lstat()
    mode = stat.filemode(status.st_mode)
    if path.is_symlink():
        return mode, os.readlink(path)
    if path.is_dir():
        return (mode,)
    return mode, status.st_mtime_ns, hashlib.sha256(path.read_bytes()).hexdigest()[:16]
