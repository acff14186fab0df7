"""sqlglot, cut down to the words of a clause, so that a column can be called `end` or `show`."""

from sqlglot import exp, parser, tokens
from sqlglot.errors import ParseError

from connectors.clauses.lexing import TOO_DEEP
from connectors.clauses.tree import Place, shorten

WORDS = """AND OR NOT IN IS NULL TRUE FALSE BETWEEN LIKE ILIKE ESCAPE AS CASE EXISTS INTERVAL
    DATE DATETIME TIMESTAMP TIMESTAMPTZ CURRENT_DATE CURRENT_TIMESTAMP <= >= <> != == ::"""


class _Tokenizer(tokens.Tokenizer):
    KEYWORDS = {word: tokens.Tokenizer.KEYWORDS[word] for word in WORDS.split()}


class _Parser(parser.Parser):
    # Every call but CAST stays a name with arguments, for `parsing` to allow or refuse.
    FUNCTIONS = {}
    FUNCTION_PARSERS = {"CAST": parser.Parser.FUNCTION_PARSERS["CAST"]}
    NO_PAREN_FUNCTION_PARSERS = {}


def syntax_tree(outline: str, text: str) -> exp.Expr:
    """Parse the outline of `text`."""
    if not outline.strip():
        raise Place(text, 0).refusal("It is empty. Write a condition, such as name = 'a'.")
    offset, near = 0, ""
    try:
        [tree] = _Parser().parse(_Tokenizer().tokenize(outline), outline)
        if isinstance(tree, exp.Expr):
            return tree
    except RecursionError:
        raise Place(text, 0).refusal(TOO_DEEP) from None
    except ParseError as error:
        offset, near = _position(error, outline)
    except Exception:
        # On malformed input sqlglot also raises errors that are not its own.
        pass
    where = f" near {shorten(near)!r}" if near else ""
    raise Place(text, offset).refusal(
        f"This is not valid SQL{where}. Look for a missing value, operator or quote."
    )


def _position(error: ParseError, outline: str) -> tuple[int, str]:
    """sqlglot gives the line and column of the offending token's last character."""
    fault = error.errors[0]
    near = fault["highlight"] or ""
    lines = outline.splitlines(keepends=True)[: (fault["line"] or 1) - 1]
    return max(sum(map(len, lines)) + (fault["col"] or 0) - len(near), 0), near
