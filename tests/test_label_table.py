import csv
import io

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from layouts import get_labels_by_file, make_file_names

from dnt_core import InputError, load_dataset

TABLE = "file,label\n" + "".join(f"pics/{i}.png,{'é' if i % 2 else 'b'}\n" for i in range(10))


@pytest.mark.parametrize(
    "text",
    [
        TABLE,
        "\ufeff" + TABLE.replace("\n", "\r\n"),
        "sep=;\n" + TABLE.replace(",", ";"),
        TABLE.replace(",", "\t").replace("/", "\\"),
        "My photos,\n,\n" + TABLE.replace("file,label", "File Name , Class") + ",\n\n",
        TABLE.replace("pics/", "").replace(".png", ".PNG").replace(",", ", "),
        TABLE.replace("pics/", "").replace(".png", "").replace("\n", ",,\n"),
        TABLE.replace("file,label", "Datei,Art"),
        TABLE + "./pics/1.png,e\u0301\n",
    ],
)
def test_label_tables_as_spreadsheets_save_them(write_images, text):
    root = write_images(*make_file_names(["pics"], 10))
    (root / "labels.csv").write_bytes(text.encode())
    data = load_dataset(root)
    found = get_labels_by_file(data, data.train) | get_labels_by_file(data, data.test)
    assert found == {f"pics/{i}.png": ["é" if i % 2 else "b"] for i in range(10)}
    assert not data.multilabel


def test_second_row_is_a_second_label(write_images):
    root = write_images(*make_file_names(["pics"], 10))
    (root / "labels.csv").write_text(TABLE + 'pics/0.png,"NA, 007"\n', encoding="utf-8")
    data = load_dataset(root)
    assert (get_labels_by_file(data, data.train) | get_labels_by_file(data, data.test))[
        "pics/0.png"
    ] == ["NA, 007", "b"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (TABLE.encode("cp1252"), "CSV UTF-8"),
        (TABLE.removeprefix("file,label\n").encode(), "no heading"),
        (f"{TABLE}gone.png,b".encode(), r"gone.png \(line 12\)"),
        (f"{TABLE}pics/0.png,".encode(), "line 12 has no label"),
        (f"{TABLE}pics/0.png,b,c".encode(), "its own row"),
        (f"{TABLE}pics/0.png,B".encode(), "Spell them alike"),
        (f"{TABLE}pics/0.png,b;é".encode(), "--label-separator ';'"),
        (f"{TABLE}pics/0.png,b é".encode(), "--label-separator ' '"),
        (f"{TABLE}pics/0.png,#N/A".encode(), "line 12 has no label, only '#N/A'"),
        (TABLE.replace("label\n", "label\ngone.png,b\n").encode(), r"gone.png \(line 2\)"),
        (TABLE.replace("label", "class,category").encode(), "--label-column"),
        (f"{TABLE}0.png,b".encode(), "could be"),
        (f'{TABLE}pics/0.png,"b\npics/1.png,b\n'.encode(), "quote"),
    ],
)
def test_ambiguous_label_tables_name_the_cause(write_images, content, message):
    root = write_images(*make_file_names(["pics"], 10), "other/0.png")
    (root / "labels.csv").write_bytes(content)
    with pytest.raises(InputError, match=message):
        load_dataset(root)


def load_labels(root, **options):
    data = load_dataset(root, **options)
    return get_labels_by_file(data, data.train) | get_labels_by_file(data, data.test)


def write_table(path, heading, rows):
    path.write_text("\n".join([heading, *rows]), encoding="utf-8")


def test_competition_layout_uses_the_table_and_not_the_submission(write_images):
    root = write_images(*make_file_names(["train"], 10), *make_file_names(["test"], 4))
    write_table(root / "train.csv", "id,breed", [f"{i},{'ab'[i % 2]}" for i in range(10)])
    write_table(root / "test.csv", "id", map(str, range(4)))
    write_table(
        root / "sample_submission.csv", "id,breed", [f"{i},{'ba'[i % 2]}" for i in range(4)]
    )
    assert load_labels(root) == {f"train/{i}.png": ["ab"[i % 2]] for i in range(10)}


def test_one_hot_table_in_each_split(write_images):
    root = write_images(*make_file_names(["train", "test"], 4))
    for name in ("train", "test"):
        rows = [f"{i}.png, {1 - i % 2}, {i % 2}" for i in range(4)]
        write_table(root / name / "_classes.csv", "filename, disc, square", rows)
    data = load_dataset(root)
    assert get_labels_by_file(data, data.test) == {
        f"test/{i}.png": [("disc", "square")[i % 2]] for i in range(4)
    }


@pytest.mark.parametrize(
    ("heading", "values"), [("fold", ("Train", "testing")), ("is_valid", ("False", "True"))]
)
def test_split_column_is_found_by_its_values(write_images, heading, values):
    root = write_images(*make_file_names(["pics"], 10))
    rows = [f"{9 - i},{values[i < 4]},{'ab'[i % 2]},{i}.png" for i in range(10)]
    write_table(root / "labels.csv", f",{heading},label,x", rows)
    data = load_dataset(root)
    assert get_labels_by_file(data, data.test) == {f"pics/{i}.png": ["ab"[i % 2]] for i in range(4)}


def test_file_in_two_splits_is_refused(write_images):
    root = write_images(*make_file_names(["pics"], 10))
    rows = [f"{i}.png,{'ab'[i % 2]},{'train' if i > 3 else 'test'}" for i in range(10)]
    write_table(root / "labels.csv", "file,label,split", [*rows, "0.png,a,train"])
    with pytest.raises(
        InputError, match=r"line 12 lists 0\.png as train, and an earlier row as test"
    ):
        load_dataset(root)


def test_label_options_resolve_an_ambiguous_table(write_images, dnt):
    root = write_images(*make_file_names(["pics"], 9))
    tags = "rust", "scab", "rust scab"
    write_table(
        root / "meta.csv", "image,site,leaf", [f"{i},{i % 2},{tags[i % 3]}" for i in range(9)]
    )
    assert "site, leaf" in dnt("data", root).err
    assert load_labels(root, label_column="leaf", label_separator=" ")["pics/2.png"] == [
        "rust",
        "scab",
    ]
    assert load_labels(root, label_column="leaf", label_separator="")["pics/2.png"] == ["rust scab"]
    options = "--label-column", "leaf", "--label-separator", " ", "--method", "krb"
    assert "Classes: rust, scab." in dnt("train", root, "--out", "model", *options).err


def test_spellings_of_one_label_are_merged(write_images):
    root = write_images(*make_file_names(["pics"], 8))
    labels = "1", "red fox", "1.0", "red\u00a0fox"
    write_table(root / "labels.csv", "file,label", [f"{i}.png,{labels[i % 4]}" for i in range(8)])
    assert load_dataset(root).classes == ["1", "red fox"]


def test_table_beside_class_directories_must_agree_with_them(write_images):
    root = write_images(*make_file_names())
    write_table(
        root / "found.csv",
        "path,label,score",
        [f"{name},{name[2]},0.5" for name in make_file_names()],
    )
    write_table(
        root / "meta.csv", "file,class", [f"{name},{name[0] * 2}" for name in make_file_names()]
    )
    assert load_dataset(root).classes == ["a", "b"]
    write_table(
        root / "meta.csv", "file,class", [f"{name},{name[2]}" for name in make_file_names()]
    )
    with pytest.raises(InputError, match="give different classes"):
        load_dataset(root)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    classes=st.lists(
        st.from_regex(r'[a-zé][a-z,;"ü]{0,5}x', fullmatch=True), min_size=2, max_size=2, unique=True
    ),
    delimiter=st.sampled_from(",;\t"),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    newline=st.sampled_from(["\n", "\r\n"]),
    columns=st.permutations(["file", "label", "width"]),
    order=st.permutations(range(6)),
)
def test_any_dialect_and_order_gives_the_same_labels(
    write_images, classes, delimiter, quoting, newline, columns, order
):
    root, text = write_images(*make_file_names(["pics"], 6)), io.StringIO()
    writer = csv.DictWriter(
        text, columns, delimiter=delimiter, quoting=quoting, lineterminator=newline
    )
    writer.writeheader()
    writer.writerows({"file": f"{i}.png", "label": classes[i % 2], "width": i % 3} for i in order)
    (root / "labels.csv").write_bytes(text.getvalue().encode())
    assert load_labels(root) == {f"pics/{i}.png": [classes[i % 2]] for i in range(6)}


def test_table_without_labels_does_not_block_class_directories(write_images):
    root = write_images(*make_file_names())
    write_table(root / "sizes.csv", "file,width,height", [f"{n},48,48" for n in make_file_names()])
    assert load_dataset(root).classes == ["a", "b"]


def test_table_gives_the_split_of_class_directories(write_images):
    files = make_file_names()
    write_table(
        write_images(*files) / "x.csv",
        "file,use",
        [f"{f},{'test' if '0' in f else 'train'}" for f in files],
    )
    data = load_dataset(write_images())
    assert get_labels_by_file(data, data.test) == {"a/0.png": ["a"], "b/0.png": ["b"]}


def test_archive_parts_are_not_taken_for_classes(write_images):
    files = make_file_names(["part_1", "part_2"], 6)
    root = write_images(*files)
    write_table(
        root / "meta.csv",
        "file,species,site",
        [f"{f},{'xyz'[i % 3]},s{i % 4}" for i, f in enumerate(files)],
    )
    with pytest.raises(InputError, match="give different classes"):
        load_dataset(root)
    assert load_dataset(root, label_column="species").classes == ["x", "y", "z"]


def test_second_table_gives_the_test_set_but_no_second_opinion(write_images):
    root = write_images(*make_file_names(["pics"], 8))
    write_table(
        root / "labels.csv", "row,id,label", [f"{7 - i},{i},{'ab'[i % 2]}" for i in range(8)]
    )
    write_table(root / "test.csv", "id,label", ["0,a", "1,b"])
    data = load_dataset(root)
    assert get_labels_by_file(data, data.test) == {"pics/0.png": ["a"], "pics/1.png": ["b"]}
    write_table(root / "test.csv", "id,label", ["0,b", "1,a"])
    with pytest.raises(InputError, match="differently"):
        load_dataset(root)


def test_invalid_cell_of_a_one_hot_table_is_named(write_images):
    root = write_images(*make_file_names(["pics"], 6))
    rows = [f"{i}.png,{i % 2},{1 - i % 2}" for i in range(5)]
    write_table(root / "labels.csv", "file,disc,square", [*rows, "5.png,1,#REF!"])
    with pytest.raises(InputError, match="line 7 has '#REF!' under 'square'"):
        load_dataset(root)


def test_sole_split_column_is_not_taken_for_the_label(write_images):
    root = write_images(*make_file_names(["pics"], 6))
    rows = [f"{i}.png,{'test' if i < 2 else 'train'}" for i in range(6)]
    write_table(root / "labels.csv", "file,split", rows)
    with pytest.raises(InputError, match="no label column"):
        load_dataset(root)


def test_unreadable_table_beside_class_directories_is_reported(write_images):
    root = write_images(*(f"{name}/{index}.png" for name in "ab" for index in range(5)))
    (root / "split.csv").write_text("file,split\na/0.png,test\n", encoding="utf-16")
    (caveat,) = load_dataset(root).caveats
    assert "split.csv are not used" in caveat
    assert "not UTF-8" in caveat
