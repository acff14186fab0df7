"""What wraps an adapter knows every hook of the contract."""

from inspect import isfunction
from unittest.mock import Mock

import pytest

from connectors import fencing
from connectors.adapter import Adapter, Target
from connectors.guarding import Guarded
from connectors.remote.operations import OPERATIONS

HOOKS = {name for name, each in vars(Adapter).items() if isfunction(each) and name[0] != "_"}
# A script's SQL would get past the marks, and the guard is the only one to ask what a query shows.
WITHHELD = {"datasource", "exposed_by"}
# A self-test holds no lease, and a script changes only its item.
UNFENCED = {"make_scratch", "remove_scratch", "run_script"}


def test_the_guard_passes_on_each_hook_of_a_source():
    assert HOOKS - vars(Guarded).keys() == WITHHELD


def test_each_hook_that_writes_is_fenced():
    def lost():
        raise TimeoutError

    target = fencing.fenced(Mock(Target))
    for name in {name for name, each in OPERATIONS.items() if each.writes} - UNFENCED:
        with fencing.guarded_by(lost), pytest.raises(TimeoutError):
            getattr(target, name)()
