from typing import Any

from django.core.management.base import CommandParser

from audit import outputs
from audit.commands import MotionCommand
from motion.recipes.recipe import Recipe, recipe_named, recipes


class Command(MotionCommand):
    help = "Write a commented project file to start from, or list the recipes."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("name", metavar="RECIPE", nargs="?")
        outputs.add_output(parser, "RECIPE.yml by default; - is standard output")
        outputs.add_overwrite(parser)

    def handle(self, *, name: str | None, output: str | None, **options: Any) -> None:
        if name is None:
            self._list()
        elif output and outputs.is_standard(output):
            self.stdout.write(recipe_named(name).as_file(), ending="")
        else:
            recipe = recipe_named(name)
            self._write(recipe, output or recipe.file_name, options["overwrite"])

    def _list(self) -> None:
        known = recipes()
        width = max(map(len, known)) + 2
        for name, recipe in known.items():
            self.say(f"{name:{width}}{recipe.title}")
        self.remark("`motion init RECIPE` writes one to RECIPE.yml.")

    def _write(self, recipe: Recipe, path: str, overwrite: bool) -> None:
        with outputs.opened(path, overwrite=overwrite, permissions=outputs.USUAL) as file:
            file.write(recipe.as_file(path).encode())
        self.say(f"Wrote {path}. Edit the values that are marked CHANGE. Then:")
        self.say()
        for step in recipe.steps(path):
            self.say(f"  {step}")
