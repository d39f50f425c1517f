import pytest

from surrobench.objectives.architectures.training import loop
from surrobench.objectives.architectures.training.checkpoints import Checkpoint
from surrobench.objectives.architectures.training.objective import Train


@pytest.fixture(autouse=True)
def results(tmp_path, monkeypatch):
    """Each test has its own results and checkpoints. The parsed data is shared."""
    monkeypatch.setattr("surrobench.objectives.architectures.training.trainer.cache_folder", lambda: tmp_path)
    return tmp_path


@pytest.fixture
def tiny():
    """An objective that trains in a few hundredths of a second."""

    def make(grammar="nb201", **settings):
        length = {} if "steps" in settings else {"epochs": 1}
        small = {"width": 4, "subset": 64, "batch_size": 32, "device": "cpu"} | length | settings
        return Train(grammar, **{name: value for name, value in small.items() if value is not None})

    return make


@pytest.fixture
def interrupted(monkeypatch):
    """Do something with a checkpoint at every epoch, and press Ctrl-C just after the first."""

    def run(action):
        def save_and_stop(*arguments):
            save(*arguments)
            raise KeyboardInterrupt

        save = Checkpoint.save
        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(loop, "CHECKPOINT_SECONDS", 0)
            patch.setattr(Checkpoint, "save", save_and_stop)
            action()

    return run
