import pytest

from cully.base.errors import CullyError
from cully.config.home import open_private, private_folder
from cully.improve import history
from cully.improve.daemon import control, interval, schedule, serve
from cully.improve.history import Run

NOW, HOUR = 1_800_000_000.0, 3600


@pytest.mark.parametrize(
    ("text", "seconds"),
    [("", 18000), ("12h", 43200), (" 90M ", 5400), ("1h30m", 5400), ("1.5 h", 5400), ("2d", 172800),
     ("5m", 1800), ("0s", 1800), ("off", 0), ("OFF", 0)],
)  # fmt: skip
def test_the_interval_is_read_and_never_under_thirty_minutes(monkeypatch, text, seconds):
    monkeypatch.setenv("CULLY_EVAL_INTERVAL", text)
    assert interval.configured() == seconds


@pytest.mark.parametrize(
    "text", ["soon", "12", "-5h", "h", "nanh", "1e9h", "²h", "9" * 5000 + "h", "\x1b[2J"]
)
def test_a_bad_interval_is_named(monkeypatch, text):
    monkeypatch.setenv("CULLY_EVAL_INTERVAL", text)
    with pytest.raises(CullyError, match=r"^CULLY_EVAL_INTERVAL=[^\x1b]{1,40} is not a time"):
        interval.configured()


@pytest.mark.parametrize(
    ("ran", "attempt", "due"),
    [
        (None, None, 0),
        (-1, None, 4),
        (-9, None, 0),
        (+48, None, 0),
        (-9, (-1, "timed out"), 4),
        (-9, (-0.25, "started"), 0.25),
    ],
)
def test_the_next_run_follows_the_last(tmp_path, ran, attempt, due):
    private_folder(tmp_path / "daemon")
    if ran:
        history.append(tmp_path, Run(NOW + ran * HOUR, ()))
    if attempt:
        schedule.note_attempt(tmp_path, NOW + attempt[0] * HOUR, attempt[1])
    assert schedule.next_due(tmp_path, 5 * HOUR, NOW) == NOW + due * HOUR


def test_the_daemon_follows_the_wall_clock_through_sleep_and_jumps(tmp_path, monkeypatch):
    """Each nap ends at the next of these hours, as when a laptop wakes."""
    wakings, now, evaluated = iter([0, 1, 4.9, 5, 6, 72, 73, 20, 21, 25]), [NOW], []

    def nap(seconds):
        now[0] = NOW + next(wakings) * HOUR

    private_folder(tmp_path / "daemon")
    with open(open_private(control.lock_path(tmp_path), 0)) as lock, monkeypatch.context() as patch:
        patch.setattr(control, "LOCK_DESCRIPTOR", lock.fileno())
        patch.setattr(serve.signal, "signal", lambda *_: None)
        patch.setattr(serve, "time", type("Clock", (), {"sleep": nap, "time": lambda: now[0]}))
        patch.setattr(serve, "evaluate", lambda *_: evaluated.append((now[0] - NOW) / HOUR) or "finished")
        with pytest.raises(StopIteration):
            serve.serve(tmp_path)
    assert evaluated == [0, 5, 72, 20, 25]
