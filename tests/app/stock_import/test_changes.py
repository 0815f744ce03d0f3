"""What an import does to the records."""

import pytest

from slabtrace.errors import BadInput
from slabtrace.messages import Cut, Label, Move, Ship, stamp
from slabtrace.mqtt import codec
from slabtrace.stock import Stock
from slabtrace_app.stock_import.history import ImportHistory
from slabtrace_app.stock_import.importer import PlannedImport
from slabtrace_app.stock_import.reading import ListOptions, read_sheets
from slabtrace_stream.ingest.validation import Delivery
from tests.support.line import Line, kinds

LIST = """Block,Slab,Variety,Length (cm),Width (cm),Thickness (cm),Finish,Bundle,Location,Grade
B-1,B-1/01,Rosa Beta,300,200,2,polished,BD-1,Yard 3,A
B-1,B-1/02,Rosa Beta,300,200,2,polished,BD-1,Yard 3,A
B-2,B-2/01,Silver Grey,250,200,3,honed,,Bay 2,B
,S-9,,,,,,,,
"""


class Yard(Line):
    def deliver(self, messages):
        acks = self.send(*(Delivery("office", m.kind, codec.encode(m)) for m in messages))
        assert not any(ack.rejected for ack in acks.values())

    def bring_in(self, text):
        options = ListOptions()
        planned = PlannedImport(self.client, read_sheets(text.encode(), options), options, [], "QA")
        _, messages = planned.begin("stock.csv")
        self.deliver(messages)
        return planned.summary, [message.kind for message in messages]

    def take_back(self, summary):
        ImportHistory(self.redis).take_back(summary.id, "QA", self.deliver)

    def stock(self):
        fields = ["variety", "parent", "size_mm", "finish", "container", "location", "attributes"]
        records = (record for record in self.client.records() if record.stock)
        return {
            r.id: {name: getattr(r, name) for name in fields}
            | {"alerts": kinds(r.alerts), "flags": kinds(r.flags)}
            for r in records
        }


@pytest.fixture
def yard(redis_url, tmp_path):
    return Yard(redis_url, tmp_path)


def test_the_stock_is_the_list(yard):
    summary, _ = yard.bring_in(LIST)

    amount = Stock(yard.client).amount()
    assert (amount.pieces, amount.area_m2) == (summary.slabs, summary.area_m2) == (4, 17)
    assert yard.stock()["B-1/02"] == {
        **{"variety": "Rosa Beta", "parent": "B-1", "size_mm": (3000, 2000, 20)},
        **{"finish": "polished", "container": "BD-1", "location": "Yard 3"},
        **{"attributes": {"Grade": "A"}, "alerts": [], "flags": []},
    }
    assert not any(record.alerts or record.flags for record in yard.client.records())


def test_the_same_list_again_undoes_none_of_the_plants_work(yard):
    yard.bring_in(LIST)
    yard.deliver(
        [
            Move(**stamp(), slab="B-1/01", location="Saw"),
            Label(**stamp(), slab="B-1/02", variety="Rosa Porriño"),
            Ship(**stamp(), slab="B-2/01"),
        ]
    )
    summary, sent_kinds = yard.bring_in(LIST)

    assert (sent_kinds, summary.id, summary.unchanged, summary.notes) == ([], None, 4, [])
    assert len(ImportHistory(yard.redis).all()) == 1


@pytest.mark.parametrize(
    ("old", "new", "sent_kinds", "changed"),
    [
        ("Silver Grey", "Ember Red", ["label"], {"B-2/01": {"variety": "Ember Red"}}),
        ("250,200", "240,200", ["describe"], {"B-2/01": {"size_mm": (2400, 2000, 30)}}),
        ("Bay 2,B", "Bay 2,C", ["describe"], {"B-2/01": {"attributes": {"Grade": "C"}}}),
        ("Bay 2", "Bay 5", ["move"], {"B-2/01": {"location": "Bay 5"}}),
        ("Bay 2", "BAY 2", [], {}),
        ("Yard 3", "Y4", ["move"], {"B-1/01": {"location": "Y4"}, "B-1/02": {"location": "Y4"}}),
        (
            ",,Bay 2",
            ",BD-1,",
            ["pack"],
            {"B-2/01": {"container": "BD-1", "location": "Yard 3", "alerts": ["mixed_crate"]}},
        ),
        ("BD-1,Yard 3,A\nB-2", ",,A\nB-2", ["unpack"], {"B-1/02": {"container": None}}),
        ("B-1,B-1/02", "B-2,B-1/02", ["retract", "cut", "cut"], {"B-1/02": {"parent": "B-2"}}),
    ],
)
def test_an_edit_changes_only_what_differs_and_can_be_taken_back(
    yard, old, new, sent_kinds, changed
):
    yard.bring_in(LIST)
    before = yard.stock()

    summary, sent = yard.bring_in(LIST.replace(old, new))

    assert (sent, summary.changed) == (sent_kinds, len(changed))
    assert yard.stock() == {id: fields | changed.get(id, {}) for id, fields in before.items()}
    assert yard.bring_in(LIST.replace(old, new))[1] == []
    if sent_kinds:
        yard.take_back(summary)
        assert yard.stock() == before


def test_an_import_is_taken_back_whole_and_can_be_made_again(yard):
    summary, _ = yard.bring_in(LIST)
    imported = yard.stock()

    yard.take_back(summary)

    assert (yard.stock(), Stock(yard.client).amount().pieces) == ({}, 0)
    assert not any(record.alerts for record in yard.client.records())
    with pytest.raises(BadInput, match="taken back already"):
        yard.take_back(summary)
    assert yard.bring_in(LIST)[0].new == 4
    assert yard.stock() == imported


def test_a_list_never_gives_a_remnant_its_old_size_back(yard):
    first, _ = yard.bring_in(LIST)
    sizes = [[1000, 2000, 20], [2000, 2000, 20]]
    yard.deliver([Cut(**stamp(), slab="B-1/01", pieces=["B-1/01a", "B-1/01"], size_mm=sizes)])
    yard.take_back(first)

    summary, _ = yard.bring_in(LIST)

    assert [note.row for note in summary.notes] == [2]
    assert (yard["B-1/01"].area_m2, yard["B-1/01a"].variety) == (4, "Rosa Beta")
    assert Stock(yard.client).amount().area_m2 == 17


def test_a_block_is_not_taken_for_a_slab(yard):
    yard.bring_in(LIST)

    summary, sent = yard.bring_in("Slab,Variety\nB-1,Ember Red\nS-1,Azul\nS-2,AZUL\n")

    assert [note.row for note in summary.refused] == [2]
    assert (sent, summary.varieties) == (["label", "label"], {"Azul": 2})
