from types import SimpleNamespace

from cully.insight.tracker import Tracker
from cully.journal.event import Event
from cully.recorder import attention


def test_a_finished_turn_is_told_only_once_a_slow_stop_hook_has_had_time_to_send_it_back(monkeypatch):
    world = SimpleNamespace(now=100.0, hook_runs=True)
    monkeypatch.setattr(attention, "time", SimpleNamespace(monotonic=lambda: world.now))
    tracker = Tracker()
    watching = attention.Attention(None, tracker, SimpleNamespace(settled=True), lambda: world.hook_runs)
    for event in (Event(1, "state", state="working"), Event(2, "other"), Event(3, "state", state="waiting")):
        tracker.feed(event)
        watching.see(event)

    def is_due_at(now):
        world.now = now
        return watching.due() <= now

    assert not is_due_at(104)
    world.hook_runs = False
    assert (is_due_at(104.1), is_due_at(106)) == (False, True)
    world.hook_runs = True
    assert (is_due_at(699), is_due_at(702)) == (False, True)  # one that hangs
