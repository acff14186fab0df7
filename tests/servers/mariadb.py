"""A MariaDB server that is thrown away. Its only way in is a socket in a private folder."""

import getpass
import subprocess
from contextlib import contextmanager

from tests.servers.processes import running


class MariaDB:
    def __init__(self, socket):
        self.socket = socket

    def sql(self, query, database=""):
        """The rows that the statements select, as tuples of text. NULL reads as "NULL"."""
        options = ["--batch", "--skip-column-names", "--default-character-set=utf8mb4"]
        options += [f"--database={database}"] if database else []
        result = subprocess.run(
            ["mariadb", "--no-defaults", f"--socket={self.socket}", *options],
            input=query.encode(),
            capture_output=True,
        )
        if result.returncode:
            raise RuntimeError(result.stderr.decode())
        return [tuple(map(_text, row.split(b"\t"))) for row in result.stdout.split(b"\n")[:-1]]


def _text(cell):
    return cell.decode("unicode_escape").encode("latin-1").decode()


@contextmanager
def mariadb(folder):
    (folder / "data").mkdir(parents=True)
    socket, log = folder / "socket", folder / "log"
    command = [
        "/usr/sbin/mariadbd",
        "--no-defaults",
        f"--user={getpass.getuser()}",
        f"--datadir={folder / 'data'}",
        f"--tmpdir={folder}",
        f"--socket={socket}",
        "--skip-networking",
        "--skip-grant-tables",  # so it needs no system tables, which take seconds to make
        "--character-set-server=utf8mb4",
        "--max-allowed-packet=256M",
        "--query-cache-type=1",  # WordPress begins each request with the same queries
        "--query-cache-size=16M",
        "--debug-no-sync",
        "--innodb-file-per-table=0",
        "--innodb-flush-log-at-trx-commit=0",
        "--innodb-flush-method=nosync",
        "--innodb-log-file-size=16M",
        "--innodb-stats-persistent=0",
    ]
    with running(command, log, lambda: "ready for connections" in log.read_text()):
        yield MariaDB(socket)
