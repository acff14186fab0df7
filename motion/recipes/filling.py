"""Put a user's values into a recipe's text. Comments stay, and so does the number of each line."""

import re
import shlex
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml

from audit.entries import entries
from audit.errors import Refused
from audit.yaml_documents import Document, Fault
from connectors import variables
from connectors.registry import adapter_class
from connectors.settings import SettingsForm
from motion.projects.applying import SECTIONS
from motion.recipes.recipe import Recipe

# By a blank's key. One that is left out keeps its example.
Values = Mapping[str, str | list[str]]

_WORD = re.compile(r"[A-Za-z][\w-]*", re.ASCII)
# For the adapters that refuse such a URL, and so do not take it apart.
_PASSWORD_IN_URL = re.compile(r"://[^/:]*:(?!\$\{\w+\}@|\d+/).*@")
_NO_SECRETS = "A file keeps no password or token. Write ${NAME} in its place."


def filled(recipe: Recipe, values: Values) -> str:
    """With any secrets in clear, so it is only for applying."""
    changed = [b for b in recipe.blanks if values.get(b.key, b.example) != b.example]
    places = [(node, _as_yaml(values[blank.key])) for blank in changed for node in blank.nodes]
    text = recipe.text
    for node, value in sorted(places, key=lambda place: -place[0].start_mark.index):
        text = text[: node.start_mark.index] + value + text[node.end_mark.index :]
    names = {str(b.example): shlex.quote(str(values[b.key])) for b in changed if b.is_name}
    return recipe.with_steps(text, [_renamed(step, names) for step in recipe.steps()])


def as_file(recipe: Recipe, values: Values) -> str:
    """With `${NAME}` in the place of each secret, so it can be shown or saved."""
    values = dict(values)
    for blank in recipe.blanks:
        if blank.is_setting and isinstance(value := values.get(blank.key), str):
            _, connector, setting = blank.keys
            form = recipe.settings_form(connector)
            if secrets := _secrets_in(form, setting, value):
                values[blank.key] = form.prepare({setting: value}, Path())[setting]
                values |= {f"connectors.{connector}.{name}": v for name, v in secrets.items()}
    for blank in recipe.blanks:
        if blank.secret and _is_in_clear(values.get(blank.key)):
            name = re.sub(r"\W", "_", "_".join(blank.keys[1:])).upper()
            values[blank.key] = blank.example or f"${{{name}}}"
    return without_secrets(filled(recipe, values), recipe.file_name)


def without_secrets(text: str, name: str) -> str:
    """The text itself, unless a connector in it has a secret in clear."""
    document = read(text, name)
    for section, connector, entry in entries(document, SECTIONS):
        if section != "connectors":
            continue
        try:
            form = adapter_class(str(entry.get("adapter"))).Settings
        except Refused as refusal:
            raise document.fault([section, connector, "adapter"], str(refusal)) from None
        for key, value in entry.items():
            in_clear = (v for v in _secrets_in(form, key, value).values() if _is_in_clear(v))
            if any(in_clear) or _PASSWORD_IN_URL.search(str(value)):
                raise document.fault([section, connector, key], _NO_SECRETS)
    return text


def read(text: str, name: str) -> Document:
    return Document(text.encode(errors="surrogatepass"), name)


def blank_at(recipe: Recipe, fault: Fault) -> str | None:
    """The key of the value that a fault of the filled text is about."""
    about_name = fault.keys[2:] in ((), ("name",))
    found = (b.key for b in recipe.blanks if b.line == fault.line and b.is_name == about_name)
    return next(found, None)


def _secrets_in(form: type[SettingsForm], setting: str, value: Any) -> dict[str, Any]:
    """The setting itself if it is a secret, or one inside it, as a URL's password is."""
    prepared = form.prepare({setting: value}, Path())
    return {name: prepared[name] for name in form.secret_names() & prepared.keys()}


def _is_in_clear(secret: Any) -> bool:
    return bool(secret) and not variables.is_variable(str(secret))


def _as_yaml(value: str | list[str]) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_as_yaml, value))}]"
    if _WORD.fullmatch(value):
        return value
    return yaml.dump(value, default_style='"', allow_unicode=True, width=sys.maxsize).rstrip()


def _renamed(step: str, names: dict[str, str]) -> str:
    command, mark, remark = step.partition("#")
    return re.sub(r"\S+", lambda word: names.get(word[0], word[0]), command) + mark + remark
