"""Users' own data, in the forms in which they have it."""

import gzip

import numpy as np
import pytest
from PIL import Image

import surrobench as sb
from surrobench.objectives.architectures.datasets import describe, load
from surrobench.objectives.architectures.task import Task

pytestmark = pytest.mark.usefixtures("cache")

X = np.random.default_rng(0).integers(256, size=(30, 3, 6, 8), dtype="u1")
Y = np.arange(30) % 3


def pairs(data):
    """Every image's bytes, and its label."""
    splits = (data.train, data.held_out)
    return {
        image.tobytes(): label
        for split in splits
        for image, label in zip(split.inputs, split.labels, strict=True)
    }


def archive(folder, name="mine.npz", **arrays):
    np.savez(folder / name, **arrays)
    return folder / name


@pytest.mark.parametrize(
    "arrays",
    [
        {"images": X, "labels": Y, "class_names": np.array([None])},
        {"X": X.transpose(0, 2, 3, 1), "y": Y[:, None] + 1},
        {"arr_0": (X / 255).astype("f2"), "arr_1": np.eye(3)[Y]},
        {"data": X.astype(float), "target": np.array(["ant", "bee", "émeu"])[Y]},
        {"trainX": X / 127.5 - 1, "trainY": np.array([b"a", b"b", b"c"])[Y]},
        {"x": X.astype("u2") * 257, "y": Y * 5.0},
    ],
)
def test_an_archive(tmp_path, arrays):
    data = load(archive(tmp_path, **arrays), final=True)
    assert data.task == Task("images", (3, 6, 8), 3)
    assert pairs(data) == {image.tobytes(): label for image, label in zip(X, Y, strict=True)}


@pytest.mark.parametrize(
    ("saved", "shape"),
    [((6, 8), (1, 6, 8)), ((6, 8, 1), (1, 6, 8)), ((4, 4, 9), (9, 4, 4)), ((9, 4, 4), (9, 4, 4))],
)
def test_where_the_channels_are(tmp_path, saved, shape):
    assert describe(archive(tmp_path, x=np.zeros((30, *saved)), y=Y)).shape == shape


def test_splits_by_key_and_by_file_agree(tmp_path):
    parts = {"train": slice(18), "val": slice(18, 24), "test": slice(24, 30)}
    keys = {
        f"{split}_{name}": array[part]
        for split, part in parts.items()
        for name, array in [("images", X), ("labels", Y)]
    }
    one = archive(tmp_path, **keys)
    for split, part in parts.items():
        archive(tmp_path, f"my_{split}_set.npz", x=X[part], y=Y[part])
    for final, part in [(False, parts["val"]), (True, parts["test"])]:
        data = load(one, final=final)
        assert np.array_equal(data.held_out.inputs, X[part])
        assert data.digest == load(tmp_path, final=final).digest


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"pictures": X, "y": Y}, 'needs "images" and "labels"'),
        ({"x": X, "images": X, "y": Y}, "could be the inputs"),
        ({"x_test": X, "y_test": Y}, "no training split"),
        ({"x": X, "y": Y[1:]}, "30 images but 29 labels"),
        ({"x": X[:0], "y": Y[:0]}, "no examples"),
        ({"x": X.reshape(30, -1), "y": Y}, "cannot tell height"),
        ({"x": X, "y": Y.astype(object)}, r"astype\(str\)"),
        ({"x": X, "y": Y / 2}, "neither whole numbers nor names"),
        ({"x": X, "y": np.ones((30, 2))}, "not one-hot"),
        ({"x": X, "y": Y * 0}, "needs two or more"),
        ({"x": X, "y": np.arange(30)}, "the labels are no classes"),
        ({"x": np.where(X, X, np.nan), "y": Y}, "NaN"),
        ({"x": X, "y": Y, "x_test": X, "y_test": Y + 1}, "test split has the class 3"),
        ({"x": X, "y": Y, "x_test": X / 255, "y_test": Y}, "Save them alike"),
        ({"x": X / 1, "y": Y, "x_test": X / 255, "y_test": Y}, "Scale them alike"),
        ({"x": X / 255, "y": Y, "x_test": X / 1, "y_test": Y}, "Scale them alike"),
        ({"x": X, "y": Y, "x_test": X[:, :1], "y_test": Y}, "Save them alike"),
    ],
)
def test_a_bad_archive(tmp_path, arrays, message):
    with pytest.raises(sb.InputError, match=message):
        load(archive(tmp_path, **arrays))


def save(path, image, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    image.save(path, **options)


@pytest.fixture
def photos(tmp_path):
    for number, (pixels, label) in enumerate(zip(X, Y, strict=True)):
        name = ("bus", "train", "zèbre")[label]
        save(tmp_path / "photos" / name / f"{number}.PNG", Image.fromarray(pixels.transpose(1, 2, 0)))
    return tmp_path / "photos"


def test_a_folder_per_class_with_stray_files(photos):
    for name in [
        "train.csv",
        "bus/Thumbs.db",
        "bus/._0.PNG",
        "notes/a.txt",
        ".git/a.png",
        "__MACOSX/bus/0.png",
    ]:
        (photos / name).parent.mkdir(parents=True, exist_ok=True)
        (photos / name).write_text("no image")
    (photos / "bus" / "loop").symlink_to(photos)
    data = load(photos, final=True)
    assert data.task == describe(photos) == Task("images", (3, 6, 8), 3)
    assert pairs(data) == {image.tobytes(): label for image, label in zip(X, Y, strict=True)}


def test_images_of_every_mode_come_out_as_they_look(tmp_path):
    upright = Image.fromarray(np.repeat([[40], [200]], 16, axis=0).repeat(32, axis=1).astype("u1"))
    turned = Image.Exif()
    turned[0x0112] = 6
    forms = {
        "grey.png": upright,
        "palette.gif": upright.convert("P"),
        "cmyk.jpg": upright.convert("CMYK"),
        "deep.png": Image.fromarray(np.asarray(upright).astype("u2") * 257),
        "veiled.png": Image.merge("LA", [Image.new("L", (32, 32)), upright.point(lambda level: 255 - level)]),
        "wide.bmp": upright.crop((-8, 0, 40, 32)),
        "large.jpg": upright.resize((320, 320), Image.Resampling.NEAREST),
    }
    for label in "ab":
        for name, image in forms.items():
            save(tmp_path / "set/Train" / label / name, image)
        save(tmp_path / "set/Train" / label / "more/phone.jpg", upright.rotate(90), exif=turned)
        save(tmp_path / "set/test" / label / "black.png", Image.new("1", (5, 5)))
    data = load(tmp_path / "set", resolution=16, final=True)
    assert data.train.inputs.shape == (16, 3, 16, 16)
    np.testing.assert_allclose(data.train.inputs[:, :, :6, 1:-1], 40, atol=4)
    np.testing.assert_allclose(data.train.inputs[:, :, 10:, 1:-1], 200, atol=4)
    assert data.held_out.labels.tolist() == [0, 1]
    assert not data.held_out.inputs.any()
    with pytest.raises(sb.InputError, match=r"320 × 320 pixels.*Set a resolution"):
        describe(tmp_path / "set")


def test_grey_images_keep_one_channel_and_a_new_one_is_noticed(tmp_path):
    for number in range(10):
        save(tmp_path / "set" / str(number % 2) / f"{number}.png", Image.new("L", (4, 4), number))
    assert describe(tmp_path / "set") == Task("images", (1, 4, 4), 2)
    save(tmp_path / "set" / "2" / "new.png", Image.new("RGB", (4, 4)))
    assert describe(tmp_path / "set") == Task("images", (3, 4, 4), 3)


@pytest.mark.parametrize(("name", "length"), [("empty.jpg", 0), ("cut.png", 80), ("phone.HEIC", 4)])
def test_a_broken_image_is_named(photos, name, length):
    (photos / "bus" / name).write_bytes((photos / "bus" / "0.PNG").read_bytes()[:length])
    with pytest.raises(sb.InputError, match=rf"Cannot read the image .*{name}.*Remove it"):
        load(photos)


def test_a_folder_with_no_classes(photos):
    with pytest.raises(sb.InputError, match="a folder for each class"):
        load(photos / "bus")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_text_is_cut_in_order(tmp_path, encoding):
    text = "".join(np.random.default_rng(0).choice(list("ab é\n😀"), 1000))
    (tmp_path / "book.txt").write_text(text, encoding, newline="\r\n")
    search, final = load(tmp_path / "book.txt"), load(tmp_path / "book.txt", final=True)
    alphabet = np.array(sorted(set(text)))
    found = ["".join(alphabet[split.inputs]) for split in (search.train, search.held_out, final.held_out)]
    assert found == [text[:810], text[810:900], text[900:]]
    assert (search.task, search.train.labels) == (Task("characters", (), 6), None)


REVIEWS = {f'No. {n}: "fine", or; not\nat all': n % 3 for n in range(15)}


def table(header, delimiter, names):
    quoted = {text: '"' + text.replace('"', '""') + '"' for text in REVIEWS}
    return "\n".join(
        [header, *(f"{quoted[text]}{delimiter}{names[label]}" for text, label in REVIEWS.items())]
    )


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", table("text,label", ",", ["1", "2.0", "10"]).encode()),
        (
            "a.CSV",
            table("My reviews\n\n Review ;Sentiment;", ";", ["Bad", "fair", "good;"]).encode("utf-8-sig"),
        ),
        ("a.tsv.gz", gzip.compress(table("sentence\tclass", "\t", "abc").encode("utf-16"))),
    ],
)
def test_a_table_of_reviews(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    data = load(tmp_path / name, final=True)
    assert data.task == Task("reviews", (), 3)
    texts, labels = [*data.train.inputs, *data.held_out.inputs], [*data.train.labels, *data.held_out.labels]
    assert dict(zip(texts, labels, strict=True)) == REVIEWS


def test_reviews_are_split_by_file_or_by_column(tmp_path):
    (tmp_path / "train.csv").write_text("text,label\na,0\nb,0\nc,1\n")
    (tmp_path / "test.csv").write_text("label,text\n1,d\n")
    (tmp_path / "all.csv").write_text("text,label,split\na,0,train\nd,1,Test\nb,0,train\nc,1,train\n")
    data = load(tmp_path, final=True)
    assert (data.held_out.inputs.tolist(), data.held_out.labels.tolist()) == (["d"], [1])
    assert data.digest == load(tmp_path / "all.csv", final=True).digest


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", b"words,stars\nfine,1", 'columns "text" and "label". It starts with \'words,stars'),
        ("a.csv", b"text,label\n", "no rows"),
        ("a.csv", b"text,label,label\na,1,2", "two columns"),
        ("a.csv", b'text,label\n"a\nb",1\nwell, no,0', "line 4: this row has 3 cell"),
        ("a.csv", b'text,label\na,1\n"open,0\nb,1', "line 3: cannot read this row"),
        ("a.csv", b"text,label\na,1\nb,", "line 3: the label is missing"),
        ("a.csv", b"text,label\na,1\nb,0\ntext,label", "'label' is not"),
        ("a.csv", b"text,label\na,1\nb,0\nc,1\nd,0\nTotal,2", "only one row has the label '2'"),
        ("a.csv", b"text,label,split\na,1,spare", "'spare' is no split"),
        ("a.csv.gz", gzip.compress(b"text,label\n" * 99)[:30], "Cannot unpack"),
        ("a.txt", b"too short", "at least 100"),
        ("a.npz", b"no archive", "numpy.savez"),
        ("a.h5", b"", "no kind of data"),
    ],
    ids=range(13),
)
def test_a_bad_file(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(sb.InputError, match=message):
        load(tmp_path / name)


def test_real_images_and_reviews(shared):
    images = load(shared / "data" / "cifar10", final=True)
    assert np.bincount(images.held_out.labels).tolist() == [200] * 10
    assert [*images.mean, *images.std] == pytest.approx([125.3, 123.0, 113.9, 63.0, 62.1, 66.7], abs=1)
    reviews = load(shared / "data" / "text" / "imdb_subset.csv.gz")
    assert np.bincount(reviews.train.labels).tolist() == [1920, 1920]
    assert reviews.train.labels[["worst" in text for text in reviews.train.inputs]].mean() < 0.2
