"""Lists that Windows has, and the test server cannot make."""

import struct

import pytest

from connectors.adapters.smb import descriptors as nt
from connectors.adapters.smb import grants
from connectors.adapters.smb.descriptors import Ace, Descriptor
from connectors.adapters.smb.grants import Holder
from connectors.adapters.smb.messages import REPARSE_POINT, Facts
from connectors.documents.permissions import Entry

ANN = "S-1-5-21-1-2-3-1001"


def with_kind(kind):
    data = bytearray(nt.protected([Ace(ANN, nt.FULL)]))
    data[28] = kind
    return Descriptor.parse(bytes(data)).aces


def test_only_a_null_list_is_open():
    assert Descriptor.parse(struct.pack("<BxH16x", 1, 0x8004)).aces == [Ace(nt.EVERYONE, nt.FULL)]
    assert Descriptor.parse(nt.protected([])).aces == []
    for unknown in (b"", struct.pack("<BxH16x", 1, 0x8000), nt.protected([Ace(ANN, 1)])[:-3]):
        assert Descriptor.parse(unknown).aces is None


def test_an_entry_with_a_condition_opens_nothing():
    assert (with_kind(9), with_kind(10), with_kind(6)) == ([], [Ace(ANN, nt.FULL, True)], None)


def test_generic_rights_are_spelt_out():
    assert Descriptor.parse(nt.protected([Ace(ANN, 1 << 31)])).aces == [Ace(ANN, 0x120089)]


def test_an_own_allowance_beats_an_inherited_denial():
    aces = [Ace(ANN, 0x1), Ace(ANN, 0x3, True, nt.INHERITED)]
    assert grants.effective(aces) == {Holder(ANN): 0x1, Holder(ANN, True): 0x2}


def test_a_folder_that_shuts_somebody_out_does_so_for_what_it_holds():
    folder = grants.OPEN | {Holder(ANN, True): nt.TRAVERSE}
    assert grants.behind(grants.OPEN, folder) == grants.OPEN | {Holder(ANN, True): nt.FULL}
    assert grants.behind(grants.OPEN, {}) == {}


@pytest.mark.parametrize("effect", ["allow", "deny"])
@pytest.mark.parametrize("mask", [nt.FULL, 0x1301BF, 0x1200A9, 0x120089, 0x4, 0x20, 0x10040])
def test_a_mask_comes_back_from_its_rights(effect, mask):
    entry = Entry(effect, "user", "ann", frozenset(grants.rights_of(mask, effect == "deny")))
    assert grants.mask_of(Entry.parse(str(entry))) == mask


def test_rights_are_rounded_to_open_nothing_and_a_rule_can_take_one_away():
    assert grants.rights_of(nt.APPEND_DATA, denies=False) == {"smb/0x4"}
    assert grants.rights_of(nt.APPEND_DATA, denies=True) == {"write", "smb/0x4"}
    assert grants.mask_of(Entry.parse("allow:user:ann:read,smb/0x12019f")) == 0x120089


def test_junctions_are_links_and_deduplicated_files_are_not():
    tags = {0xA0000003: True, 0xA000000C: True, 0x8000000A: True, 0x80000013: False}
    assert {tag: Facts(0, 0, 0, 0, REPARSE_POINT, 0, "", tag).is_link for tag in tags} == tags
