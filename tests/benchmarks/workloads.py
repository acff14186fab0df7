import random
import subprocess


def small_files(root):
    chance = random.Random(1)
    for number in range(30_000):
        path = root / f"{number // 3000}/{number // 100}/{number}.bin"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(chance.randbytes(chance.randint(4096, 16384)))


def large_files(root):
    chance = random.Random(2)
    root.mkdir()
    for number in range(4):
        with open(root / f"{number}.bin", "wb") as file:
            for _ in range(256):
                file.write(chance.randbytes(2**20))


def require_same(source, target):
    subprocess.run(["diff", "-rq", source, target], check=True)


# Title, what makes the source, and the highest ratio that we accept.
WORKLOADS = {
    "small": ("30,000 files of 4 to 16 KB", small_files, 2),
    "large": ("Four files of 256 MB", large_files, 1),
}
