import os
from typing import Any

from django.core.management.base import CommandParser

from audit.commands import MotionCommand
from audit.errors import Refused
from motion.recipes.recipe import Recipe, recipe_named, recipes


class Command(MotionCommand):
    help = "Write a commented project file to start from, or list the recipes."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("name", metavar="RECIPE", nargs="?")
        parser.add_argument(
            "-o", "--output", metavar="FILE", help="RECIPE.yml by default; - is standard output"
        )

    def handle(self, *, name: str | None, output: str | None, **options: Any) -> None:
        if name is None:
            self._list()
        elif output == "-":
            self.stdout.write(recipe_named(name).as_file(), ending="")
        else:
            recipe = recipe_named(name)
            self._write(recipe, output or recipe.file_name)

    def _list(self) -> None:
        known = recipes()
        width = max(map(len, known)) + 2
        for name, recipe in known.items():
            self.say(f"{name:{width}}{recipe.title}")
        self.remark("`motion init RECIPE` writes one to RECIPE.yml.")

    def _write(self, recipe: Recipe, path: str) -> None:
        try:
            with open(path, "x", encoding="utf-8") as file:
                file.write(recipe.as_file(path))
        except FileExistsError:
            what = "is a folder" if os.path.isdir(path) else "exists already"
            raise Refused(f"{path} {what}. Name a new file with --output.") from None
        except OSError as error:
            raise Refused(f"Cannot write {path}: {error.strerror}.") from None
        self.say(f"Wrote {path}. Edit the values that are marked CHANGE. Then:")
        self.say()
        for step in recipe.steps(path):
            self.say(f"  {step}")
