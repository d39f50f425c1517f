"""The named data sets, on small files in the published layouts, and on the real ones that are at hand."""

import gzip
import hashlib
import io
import pickle
import struct
import tarfile
from dataclasses import replace
from typing import get_args

import numpy as np
import pytest

import surrobench as sb
from surrobench.objectives.architectures.datasets import DatasetName, describe, load
from surrobench.objectives.data import cifar, corpora, imagenet16, mnist

pytestmark = pytest.mark.usefixtures("cache")


def pictures(labels, shape, split):
    """Noise, except that the first pixel is the label, and the next says which file it came from."""
    pixels = np.random.default_rng([split, len(labels)]).integers(256, size=(len(labels), *shape), dtype="u1")
    pixels[:, 0, 0, 0], pixels[:, 0, 0, 1] = labels, split
    return pixels


def origins(split):
    assert np.array_equal(split.inputs[:, 0, 0, 0], split.labels)
    return set(split.inputs[:, 0, 0, 1].tolist())


def sizes(data):
    return len(data.train.inputs), len(data.held_out.inputs)


def packed(members):
    content = io.BytesIO()
    with tarfile.open(fileobj=content, mode="w:gz", compresslevel=1) as archive:
        for name, member in members.items():
            entry = tarfile.TarInfo(name)
            if isinstance(member, str):
                entry.type, entry.linkname, member = tarfile.SYMTYPE, member, b""
            entry.size = len(member)
            archive.addfile(entry, io.BytesIO(member))
    return content.getvalue()


def write(folder, members):
    for name, content in members.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    return folder


def vouched(file, content, server=None):
    """The file's description, with our content's checksum and our server's address."""
    if server:
        server.files[file.name] = content
        file = replace(file, mirrors=(f"{server.url}/sound/",))
    return replace(file, checksum=f"md5:{hashlib.md5(content).hexdigest()}")


def cifar_files(classes, layout):
    names = [f"data_batch_{n}" for n in range(1, 6)] + ["test_batch"] if classes == 10 else ["train", "test"]
    top = {
        "binary": ("cifar-10-batches-bin", "cifar-100-binary"),
        "python": ("cifar-10-batches-py", "cifar-100-python"),
    }
    labels, files = np.arange(40 if classes == 10 else 200) % classes, {}
    for number, name in enumerate(names):
        rows = pictures(labels, (3, 32, 32), number).reshape(len(labels), -1)
        path = f"{top[layout][classes == 100]}/{name}"
        if layout == "binary":
            head = [labels] if classes == 10 else [labels // 5, labels]
            files[f"{path}.bin"] = np.column_stack([*head, rows]).astype("u1").tobytes()
        else:
            keys = (
                {"labels": labels} if classes == 10 else {"fine_labels": labels, "coarse_labels": labels // 5}
            )
            files[path] = pickle.dumps(
                {"data": rows} | {key: found.tolist() for key, found in keys.items()}, 2
            )
    return files


def test_describing_needs_no_data(cache):
    tasks = {name: describe(name) for name in get_args(DatasetName)}
    assert [task.classes for task in tasks.values()] == [10, 100, 120, 4, 20, 10, 10, 10, 65, 2]
    assert describe("cifartile").shape == (3, 64, 64)
    assert describe("MNIST", 14).shape == (1, 14, 14)
    assert not cache.exists()


def test_digits():
    search, final = load("digits"), load("digits", final=True)
    assert (sizes(search), sizes(final)) == ((1078, 360), (1438, 359))
    assert (search.task, search.train.inputs.dtype, search.train.labels.dtype) == (
        describe("digits"),
        "u1",
        "i8",
    )
    train, held_out = (split.inputs.reshape(-1, 64) / 255 for split in (search.train, search.held_out))
    nearest = ((train**2).sum(axis=1) - 2 * held_out @ train.T).argmin(axis=1)
    assert np.mean(search.train.labels[nearest] == search.held_out.labels) > 0.96
    assert search.mean == pytest.approx([search.train.inputs.mean()], abs=1e-3)

    small = load("digits", resolution=12, subset=50)
    assert small.train.inputs.shape == (50, *describe("digits", 12).shape)
    others = [final, small, load("digits", validation_share=0.1), load("digits")]
    assert [data.digest == search.digest for data in others] == [False, False, False, True]


@pytest.mark.parametrize("classes", [10, 100])
def test_every_form_of_cifar_gives_the_same_data(classes, tmp_path, server, monkeypatch):
    name, folders, archives = f"cifar{classes}", [None], {}
    published = getattr(cifar, name.upper())
    for layout in ("binary", "python"):
        files, archive = cifar_files(classes, layout), getattr(published, layout)
        content = packed(files)
        archives[layout] = replace(archive, file=vouched(archive.file, content, server))
        unpacked = write(tmp_path / layout, files)
        folders += [
            unpacked,
            unpacked / archive.top,
            write(tmp_path / f"{layout}-packed", {archive.file.name: content}),
        ]
    monkeypatch.setattr(cifar, name.upper(), replace(published, **archives))

    assert len({load(name, folder=folder).digest for folder in folders}) == 1
    search, final = load(name), load(name, final=True)
    assert len(server.requests) == 1
    if classes == 10:
        assert (sizes(search), sizes(final)) == ((100, 100), (200, 40))
        assert origins(search.train) == origins(search.held_out) == {0, 1, 2, 3, 4}
        assert origins(final.held_out) == {5}
        assert sizes(load(name, validation_share=0.1)) == (180, 20)
    else:
        assert sizes(search) == sizes(final) == (200, 100)
        assert (origins(search.train), origins(search.held_out), origins(final.held_out)) == ({0}, {1}, {1})
        assert not set(map(bytes, search.held_out.inputs)) & set(map(bytes, final.held_out.inputs))


def test_cifartile(tmp_path):
    folder = write(tmp_path, cifar_files(10, "binary"))
    search, final = (load("cifartile", folder=folder, subset=60, final=final) for final in (False, True))
    assert search.train.inputs.shape == (60, *describe("cifartile").shape)
    assert set(final.held_out.inputs[:, 0, ::32, 1::32].ravel()) == {5}


@pytest.mark.parametrize(
    ("layout", "change", "message"),
    [
        ("binary", lambda content: content[:-1], "cut short"),
        ("binary", lambda content: b"", "cut short"),
        ("binary", lambda content: b"\x0a" + content[1:], "is not cifar10's file"),
        ("binary", None, "needs cifar-10-binary.tar.gz, or the whole of"),
        ("python", lambda content: content[:-9], "is damaged"),
        ("python", lambda content: pickle.dumps([1]), "is not cifar10's file"),
        ("python", lambda content: pickle.dumps(print), "can run code"),
    ],
)
def test_a_bad_batch_of_cifar(tmp_path, layout, change, message):
    files = cifar_files(10, layout)
    name, content = files.popitem()
    write(tmp_path, files | ({name: change(content)} if change else {}))
    with pytest.raises(sb.InputError, match=message):
        load("cifar10", folder=tmp_path)


def test_imagenet16_says_where_to_put_it_and_keeps_120_classes(cache, tmp_path, monkeypatch):
    with pytest.raises(sb.InputError, match=r"no address .* https://drive\.google\.com") as caught:
        load("imagenet16")
    assert f"save them in {cache / 'data' / 'imagenet16'}," in str(caught.value)

    labels, files = np.arange(250) % 125, {}
    for number, file in enumerate(imagenet16.FILES):
        rows = pictures(labels, (3, 16, 16), number).reshape(250, 768)
        files[file.name] = pickle.dumps({"data": rows, "labels": (labels + 1).tolist()}, 3)
    monkeypatch.setattr(imagenet16, "FILES", [vouched(file, files[file.name]) for file in imagenet16.FILES])
    write(cache / "data" / "imagenet16", files)
    write(tmp_path / "ImageNet16", files)
    data = load("imagenet16")
    assert sizes(data) == (2400, 120)
    assert (origins(data.train), origins(data.held_out)) == (set(range(10)), {10})
    assert sorted(data.held_out.labels) == list(range(120))
    assert load("imagenet16", folder=tmp_path).digest == data.digest


def test_fashion_mnist(server, monkeypatch):
    arrays = []
    for number, labels in enumerate([np.arange(120, dtype="u1") % 10, np.arange(10, dtype="u1")]):
        arrays += [pictures(labels, (1, 28, 28), number)[:, 0], labels]
    contents = [struct.pack(f">4B{a.ndim}I", 0, 0, 8, a.ndim, *a.shape) + a.tobytes() for a in arrays]
    pairs = zip(mnist.FASHION_FILES, map(gzip.compress, contents), strict=True)
    monkeypatch.setattr(mnist, "FASHION_FILES", [vouched(file, content, server) for file, content in pairs])
    search, final = load("fashion_mnist"), load("fashion_mnist", final=True)
    assert (sizes(search), sizes(final)) == ((100, 20), (120, 10))
    assert (origins(search.held_out), origins(final.held_out)) == ({0}, {1})


def test_imdb_takes_only_the_reviews_and_extracts_nothing(server, cache, tmp_path, monkeypatch):
    files = {
        f"aclImdb/{split}/{label}/{number}_7.txt": f"{split} {label} café {number}".encode()
        for split in ("test", "train")
        for label in ("pos", "neg", "unsup")
        for number in range(10)
    } | {"aclImdb/train/urls_pos.txt": b"a list"}
    content = packed(files | {"../escaped.txt": b"out", "aclImdb/train/pos/99_7.txt": "../urls_pos.txt"})
    monkeypatch.setattr(
        corpora, "IMDB", replace(corpora.IMDB, file=vouched(corpora.IMDB.file, content, server))
    )
    search, final = load("imdb"), load("imdb", final=True)
    assert (sizes(search), sizes(final)) == ((16, 4), (20, 20))
    for name, split in [("train", search.train), ("train", search.held_out), ("test", final.held_out)]:
        starts = [f"{name} {('neg', 'pos')[label]} café" for label in split.labels]
        assert [text[:-2] for text in split.inputs] == starts
    assert not list(tmp_path.rglob("*.txt"))
    assert load("imdb", folder=write(tmp_path / "mine", files)).digest == search.digest


def test_the_real_shakespeare(shared):
    folder = shared / "data" / "text"
    text = (folder / "tiny_shakespeare.txt").read_text()
    search, final = (load("tiny_shakespeare", folder=folder, final=final) for final in (False, True))
    assert (sizes(search), sizes(final)) == ((501_927, 501_928), (1_003_855, 111_539))
    codes = np.concatenate([search.train.inputs, search.held_out.inputs, final.held_out.inputs])
    assert np.array(sorted(set(text)), "S1")[codes].tobytes().decode() == text
    assert codes.max() + 1 == search.task.classes


def test_the_real_mnist_and_addnist(shared):
    folder = shared / "data" / "mnist"
    data = load("mnist", folder=folder, final=True)
    assert sizes(data) == (60_000, 10_000)
    assert np.divide([*data.mean, *data.std], 255) == pytest.approx([0.1307, 0.3081], abs=1e-4)
    assert np.bincount(data.held_out.labels)[:3].tolist() == [980, 1135, 1032]
    added = load("addnist", folder=folder, subset=4500)
    assert (added.train.inputs.shape, len(added.held_out.labels)) == ((4500, 3, 28, 28), 1500)


@pytest.mark.parametrize(
    ("name", "settings", "message"),
    [
        ("cifar-10", {}, 'Did you mean "cifar10"'),
        ("imdb", {"resolution": 8}, "is text"),
        ("digits", {"resolution": 0}, "from 1 to"),
        ("digits", {"validation_share": 1}, "between 0 and 1"),
        ("digits", {"folder": "anywhere"}, "needs no folder"),
        ("imdb", {"folder": "no-such-folder"}, "is no folder"),
        ("tiny_shakespeare", {"folder": "no-such-folder"}, "needs input.txt"),
    ],
)
def test_bad_settings(name, settings, message):
    with pytest.raises(sb.InputError, match=message):
        load(name, **settings)
