import io
import pickle
from collections import OrderedDict

import numpy as np
import pytest

import surrobench as sb
from surrobench.objectives.data.pickles import unpickle

# {"data": array([[0, 200], [255, 7]], uint8)} in Python 2's opcodes, where bytes are strings.
PYTHON_2 = (
    b"\x80\x02}U\x04datacnumpy.core.multiarray\n_reconstruct\ncnumpy\nndarray\nK\x00\x85U\x01b\x87R"
    b"(K\x01K\x02K\x02\x86cnumpy\ndtype\nU\x02u1K\x00K\x01\x87R"
    b"(K\x03U\x01|NNNJ\xff\xff\xff\xffJ\xff\xff\xff\xffK\x00tb\x89U\x04\x00\xc8\xff\x07tbs."
)


def read(content):
    return unpickle(io.BytesIO(content), "the file")


@pytest.mark.parametrize("protocol", [2, 3, 4])
def test_numbers_and_arrays_come_back_as_they_were(protocol):
    arrays = [
        np.arange(6, dtype="u1").reshape(2, 3),
        np.arange(6.0).reshape(2, 3).T,
        np.arange(3, dtype=">i4"),
    ]
    plain = OrderedDict(a=np.float32(0.5), b=[np.int64(-3), "é", None, (1, 2)])
    found, rest = read(pickle.dumps((arrays, plain), protocol))
    assert rest == plain
    assert [array.tolist() for array in found] == [array.tolist() for array in arrays]


def test_an_array_from_python_2():
    assert read(PYTHON_2)["data"].tolist() == [[0, 200], [255, 7]]


def test_nothing_that_a_pickle_names_is_run(tmp_path):
    class Touch:
        def __reduce__(self):
            return open, (str(tmp_path / "made"), "w")

    with pytest.raises(sb.InputError, match=r"the file asks for '_?io\.open'"):
        read(pickle.dumps(Touch()))
    assert not list(tmp_path.iterdir())


def test_an_array_of_objects_is_refused():
    with pytest.raises(sb.InputError, match="an array of object"):
        read(pickle.dumps(np.array([1, "a"], object), 4))


def test_a_pickle_cut_anywhere_is_called_damaged():
    for length in range(len(PYTHON_2)):
        with pytest.raises(sb.InputError, match="the file"):
            read(PYTHON_2[:length])
