"""The operations of a session. A method's signature gives its request, its reply and their schemas.

Client, server and OpenAPI document all follow from this table.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from inspect import signature
from types import GenericAlias
from typing import Any, get_args, get_origin, get_type_hints

from connectors import scripting
from connectors.adapter import Adapter, Target
from connectors.remote.shapes import Shape, arguments_shape, shape_of


@dataclass(frozen=True)
class Operation:
    method: Callable[..., Any]
    # It changes the system, so a read-only connector refuses it.
    writes: bool = False
    # It concerns one item, so a request holds a list of `calls`.
    each: bool = False
    # Its one argument is a batch that may go in several requests, where it is too large for one.
    splits: bool = False
    # No adapter answers it, but only an extension that the connector's operator has allowed.
    granted: bool = False

    @property
    def name(self) -> str:
        return self.method.__name__

    @property
    def required(self) -> bool:
        return getattr(self.method, "__isabstractmethod__", False)

    @cached_property
    def parameters(self) -> list[str]:
        return [name for name in signature(self.method).parameters if name != "self"]

    @cached_property
    def arguments(self) -> Shape:
        return arguments_shape({name: self._hints[name] for name in self.parameters})

    @cached_property
    def paged(self) -> bool:
        return get_origin(self._hints["return"]) in (Iterable, Iterator)

    @cached_property
    def lazy(self) -> bool:
        """Whether a page is fetched only when its turn comes."""
        return get_origin(self._hints["return"]) is Iterator

    @cached_property
    def result(self) -> Shape:
        """Of one member, where it is `paged`."""
        hint = self._hints["return"]
        return shape_of(get_args(hint)[0] if self.paged else hint)

    @cached_property
    def page(self) -> Shape:
        return shape_of(GenericAlias(list, get_args(self._hints["return"])))

    @cached_property
    def _hints(self) -> dict[str, Any]:
        if self.name != "samples":
            return get_type_hints(self.method, localns=vars(scripting))
        # Imported here, since only a self-test needs the suite.
        from connectors.conformance import Samples

        return get_type_hints(self.method, localns={"Samples": Samples})


_TABLE = (
    Operation(Adapter.check),
    Operation(Adapter.describe),
    Operation(Adapter.store),
    Operation(Adapter.scan),
    Operation(Adapter.read, splits=True),
    Operation(Adapter.rescan),
    Operation(Adapter.position),
    Operation(Adapter.changed),
    Operation(Adapter.remarks),
    Operation(Adapter.has_decimal_commas),
    Operation(Adapter.identity, each=True),
    Operation(Adapter.could_see, each=True),
    Operation(Adapter.tags),
    Operation(Adapter.pin),
    Operation(Adapter.select),
    Operation(Adapter.look_up),
    Operation(Adapter.exposed_by),
    Operation(Adapter.run_script, writes=True, granted=True),
    Operation(Target.faults, each=True),
    Operation(Target.review),
    Operation(Target.expect),
    Operation(Target.place, each=True),
    Operation(Target.could_place, each=True),
    Operation(Target.adopts, each=True),
    Operation(Target.serves, each=True),
    Operation(Target.is_still, each=True),
    Operation(Target.serial, each=True),
    Operation(Target.wrote_last, each=True),
    Operation(Target.same_but_for_access, each=True),
    Operation(Target.is_too_open, each=True),
    Operation(Target.keeps_items_apart),
    Operation(Target.keeps_anyway),
    Operation(Target.stores, each=True),
    Operation(Target.fold, each=True),
    Operation(Target.find),
    Operation(Target.discarded),
    Operation(Target.digest),
    Operation(Target.compare, each=True),
    Operation(Target.can_update, each=True),
    Operation(Target.could_write, each=True),
    Operation(Target.originals, splits=True),
    Operation(Target.versions),
    Operation(Target.clues),
    Operation(Target.recognise),
    Operation(Target.mend, writes=True),
    Operation(Target.begin, writes=True),
    Operation(Target.write, writes=True, splits=True),
    Operation(Target.write_cycle, writes=True),
    Operation(Target.restore, writes=True),
    Operation(Target.restrict, writes=True),
    Operation(Target.commit, writes=True),
    Operation(Target.rollback),
    Operation(Target.delete, writes=True),
    Operation(Target.sweep, writes=True),
    Operation(Target.seal, writes=True),
    Operation(Target.end, writes=True),
    Operation(Target.discard, writes=True),
    Operation(Target.samples),
    Operation(Target.make_scratch, writes=True),
    Operation(Target.remove_scratch, writes=True),
)
OPERATIONS = {operation.name: operation for operation in _TABLE}
# The contract's methods that are the engine's own business, or give what cannot cross a network.
LOCAL = {"settings_for", "close", "datasource", "foresee", "traits", "declared_traits"}

# The arguments of what the protocol adds. Any request may `release` handles and cursors.
CONTENT = arguments_shape({"handles": list[str], "offset": int})
MORE = arguments_shape({"cursor": str})
RELEASE = arguments_shape({"release": list[str]}, {"release": []})
