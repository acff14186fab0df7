"""What can be told of a script without running it."""

import ast
import builtins
import symtable
from collections.abc import Iterator

from audit import limits
from audit.errors import Refused, did_you_mean
from jobs.scripts.program import FILENAME, Program
from jobs.scripts.variables import VARIABLES


def check(program: Program) -> list[str]:
    """Refuse bad syntax, and warn of names that will be unknown or ignored."""
    if len(program.code) > limits.SCRIPT_CHARACTERS:
        raise Refused(
            f"A script has at most {limits.SCRIPT_CHARACTERS:,} characters. Import the rest."
        )
    try:
        program.compile()
        nodes = list(ast.walk(ast.parse(program.code)))
        bound = set(_bound(symtable.symtable(program.code, FILENAME, "exec")))
    except SyntaxError as error:
        raise Refused(f"Line {error.lineno or 1}: {error.msg.rstrip('.?')}.") from None
    except ValueError:
        raise Refused("The code holds a character that is not text. Type it again.") from None
    except (RecursionError, MemoryError):
        raise Refused("The code is nested too deeply. Break it into steps.") from None
    given = VARIABLES[program.kind]
    known = {*given, *bound, *vars(builtins)}
    unknown: dict[str, int] = {}
    if not any(isinstance(node, ast.alias) and node.name == "*" for node in nodes):
        names = (node for node in nodes if isinstance(node, ast.Name) and node.id not in known)
        for node in sorted(names, key=lambda node: node.lineno):
            unknown.setdefault(node.id, node.lineno)
    warnings = [
        f"Line {line}: Unknown name {name!r}. {did_you_mean(name, {*given, *bound})}"
        for name, line in list(unknown.items())[:10]
    ]
    if program.kind == "trace" and "trace" not in bound:
        warnings.append("It never assigns `trace`, so it picks no item. Write `trace = True`.")
    return warnings


def _bound(table: symtable.SymbolTable) -> Iterator[str]:
    for symbol in table.get_symbols():
        if symbol.is_assigned() or symbol.is_imported() or symbol.is_parameter():
            yield symbol.get_name()
    for inner in table.get_children():
        yield from _bound(inner)
