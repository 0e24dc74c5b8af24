from cully.views.replay.playback import Playback
from cully.views.replay.wording import FAILURES
from tests.support.sandbox import edit, shell
from tests.views.replay.sessions import Scripted, replay_of


def test_a_night_long_pause_plays_in_a_second_and_speed_shortens_it(sandbox):
    Scripted(sandbox).report(edit(), edit(), edit(), gap=8 * 3600)
    playback = Playback(replay_of(sandbox))
    assert not playback.advance(0.9)
    assert playback.advance(0.2)
    assert playback.cursor == 1
    playback.change_speed(2)
    playback.advance(0.5)
    assert (playback.cursor, playback.playing) == (3, False)


def test_playing_from_the_end_starts_again(worked):
    playback = Playback(replay_of(worked))
    playback.seek(10**6)
    playback.toggle()
    assert (playback.cursor, playback.playing) == (0, True)


def test_jumps_go_round(worked):
    playback = Playback(replay_of(worked))
    visited = []
    for direction in (1, 1, 1, 1, 1, -1):
        playback.jump(FAILURES, direction)
        visited.append(playback.replay.steps[playback.cursor].tests.failed)
    assert visited == [9, 4, 4, 1, 9, 1]


def test_a_filter_ignores_case_knows_old_names_and_may_match_nothing(worked):
    playback = Playback(replay_of(worked))
    playback.set_filter(" MONEY ")
    assert (len(playback.shown), [file.path for file in playback.files]) == (3, ["shop/prices.py"])
    playback.set_filter("nothing like it")
    playback.toggle()
    assert (playback.playing, playback.advance(5), playback.jump(FAILURES, 1)) == (False, False, False)


def test_a_command_is_not_found_inside_a_path_and_failing_ci_is_a_failure(sandbox):
    Scripted(sandbox).report(
        edit("utils.py"), shell("ls"), shell("gh pr checks", 0, "test\tfail\t1m\thttps://ci\n")
    )
    playback = Playback(replay_of(sandbox))
    assert (playback.jump(FAILURES, 1), playback.cursor) == (True, 3)
    playback.set_filter("ls")
    assert (playback.shown, playback.files) == ([2], [])
