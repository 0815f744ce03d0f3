import pytest

from slabtrace.errors import BadInput
from slabtrace_models.readers.datasets import load_dataset
from tests.support.spectra_files import FIELD, QTX, lines, plain_rows


def lay_out(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


def labels(dataset):
    return [(example.variety, example.specimen) for example in dataset.examples]


def test_folders_give_variety_and_specimen(tmp_path):
    names = ["Rose/a.JPG", "Rose/b1/x.png", "Rose/B1/deep/y.png", "Rose/Thumbs.db", ".git/z.png"]
    files = dict.fromkeys(names, "pixels") | {"Grey/g.qtx": QTX, "README.txt": "Hi", "logo.png": ""}
    lay_out(tmp_path, files)
    (tmp_path / "Rose/up").symlink_to(tmp_path)
    dataset = load_dataset([tmp_path, tmp_path / "Rose/.."])
    assert labels(dataset) == [
        *[("Grey", "g.qtx")] * 2,
        *[("Rose", "B1"), ("Rose", "a.JPG"), ("Rose", "B1")],
    ]
    assert dataset.examples[-1].sample.read() == b"pixels"
    assert ["README.txt" in dataset.notes[0], "logo.png" in dataset.notes[1]] == [True, True]


def test_files_are_chosen_by_content_and_what_is_left_out_is_named(tmp_path):
    files = {name: (FIELD / name).read_text() for name in ("MXF-1.mxf", "SP-1.sp")}
    files |= {"a.dat": QTX.replace("25.50", "x"), "notes.doc": "Hi", "~$a.xlsx": "", "b.part": ""}
    lay_out(tmp_path / "golden_storm", files)
    dataset = load_dataset([lay_out(tmp_path, {"Golden Storm/c.qtx": QTX})])
    assert [example.variety for example in dataset.examples] == ["Golden Storm"] * 6
    assert ["notes.doc" in dataset.notes[0], "a.dat: block 1" in dataset.notes[1]] == [True, True]
    assert len(dataset.notes) == 2


def test_a_tables_columns_outrank_its_folder(tmp_path):
    dataset = load_dataset([lay_out(tmp_path, {"2024/a.csv": lines(plain_rows())})])
    assert labels(dataset) == [("Rosa Porriño", "007"), ("Negro", "N1")]
    assert not dataset.notes


def test_a_table_without_specimens_gets_a_warning(tmp_path):
    lay_out(tmp_path, {"a.csv": "label,400,500,600\nRose,.1,.2,.3"})
    assert "no `specimen`" in load_dataset([tmp_path / "a.csv"]).notes[0]


@pytest.mark.parametrize(
    ("files", "given", "cause"),
    [
        ({"a.qtx": QTX}, "a.qtx", r"spectrum 1 \(Rose\) has no variety"),
        ({"a.jpg": ""}, "a.jpg", "variety comes from its folder"),
        ({"a.jpg": ""}, ".", "found no training data"),
        ({"a.doc": ""}, ".", "holds no images and no spectra files"),
        ({"train/Rose/a.jpg": "", "test/Rose/b.jpg": ""}, ".", "holds splits"),
        ({"Rose/a.qtx": QTX, "Rose/b.csv": "400,500,600\n1,x,3"}, ".", r"b\.csv: .*'x'"),
    ],
)
def test_unusable_data_is_refused_with_its_cause(tmp_path, files, given, cause):
    with pytest.raises(BadInput, match=cause):
        load_dataset([lay_out(tmp_path, files) / given])


def test_a_photo_in_another_format_is_left_out_with_a_note(tmp_path):
    for name in ("Rose/a.jpg", "Grey/IMG_1.GIF"):
        (tmp_path / name).parent.mkdir()
        (tmp_path / name).write_bytes(b"x")
    dataset = load_dataset([tmp_path])
    assert [example.variety for example in dataset.examples] == ["Rose"]
    assert "IMG_1.GIF: its format is not read" in dataset.notes[0]
