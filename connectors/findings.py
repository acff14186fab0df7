"""What a person should know about a source, counted by kind."""

from collections import Counter

_EXAMPLES = 3


class Findings:
    def __init__(self) -> None:
        self._counts: Counter[str] = Counter()
        self._examples: dict[str, list[str]] = {}

    def add(self, finding: str, example: str) -> None:
        self._counts[finding] += 1
        examples = self._examples.setdefault(finding, [])
        if len(examples) <= _EXAMPLES and example not in examples:
            examples.append(example)

    def lines(self) -> list[str]:
        return [
            f"{finding} ({count:,}): {', '.join(examples[:_EXAMPLES])}"
            f"{' and more' * (len(examples) > _EXAMPLES)}."
            for finding, count in self._counts.items()
            for examples in [self._examples[finding]]
        ]
