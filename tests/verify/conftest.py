import pytest

from halfpixel.verification.runners import opening


def _in_process(framework, factory, *arguments):
    runner = factory(*arguments)
    runner.close = lambda: None
    return runner


@pytest.fixture(autouse=True)
def _no_child_process(request, monkeypatch):
    """Saves starting a process for each sound model, unless a test asks for `child_process`."""
    if "child_process" not in request.fixturenames:
        monkeypatch.setattr(opening, "ChildRunner", _in_process)


@pytest.fixture
def child_process():
    pass
