"""Where a player is in a replay, and how it moves. No terminal and no clock."""

from bisect import bisect_left, bisect_right
from collections.abc import Collection
from functools import cached_property

from cully.base.text import printable
from cully.describe.steps import commands_of
from cully.insight.files import FileActivity
from cully.views.replay.model import Replay
from cully.views.replay.search import matcher, search_texts
from cully.views.replay.wording import FAILURES, Mark, is_failure, mark_of, step_seconds

SPEEDS = (0.25, 0.5, 1, 2, 4, 8, 16, 64)


class Playback:
    def __init__(self, replay: Replay) -> None:
        self.replay = replay
        self.marks = [mark_of(step) for step in replay.steps]
        self.shown = list(range(len(replay.steps)))
        """The steps that pass the filter."""
        self.files = replay.files
        self.most_touches = max((file.touches for file in replay.files), default=0)
        self.filter = ""
        self.cursor = 0
        """The current step. It is one of `shown`, unless none is."""
        self.playing = len(self.shown) > 1
        self.speed: float = 1
        self._saved_seconds = 0.0

    @property
    def position(self) -> int:
        return bisect_left(self.shown, self.cursor)

    @property
    def at_end(self) -> bool:
        return self.position >= len(self.shown) - 1

    def seek(self, position: int) -> None:
        self.playing, self._saved_seconds = False, 0.0
        if self.shown:
            self.cursor = self.shown[max(0, min(position, len(self.shown) - 1))]

    def toggle(self) -> None:
        playing = self.playing
        self.seek(0 if self.at_end and not playing else self.position)
        self.playing = not playing and not self.at_end

    def change_speed(self, notches: int) -> None:
        self.speed = SPEEDS[max(0, min(SPEEDS.index(self.speed) + notches, len(SPEEDS) - 1))]

    def advance(self, seconds: float) -> bool:
        """Let time pass. Returns whether anything changed."""
        before, steps = (self.cursor, self.playing), self.replay.steps
        self._saved_seconds += seconds * self.speed
        while self.playing and not self.at_end:
            following = self.shown[self.position + 1]
            wait = step_seconds(steps[following].time - steps[self.cursor].time)
            if self._saved_seconds < wait:
                break
            self.cursor, self._saved_seconds = following, self._saved_seconds - wait
        self.playing &= not self.at_end
        return before != (self.cursor, self.playing)

    def jump(self, marks: Collection[Mark], direction: int) -> bool:
        """To the next or the previous such step, going round at the ends. False if there is none."""
        found = [
            position
            for position, index in enumerate(self.shown)
            if self.marks[index] in marks or (marks == FAILURES and is_failure(self.replay.steps[index]))
        ]
        if found:
            nearest = (
                bisect_right(found, self.position) if direction > 0 else bisect_left(found, self.position) - 1
            )
            self.seek(found[nearest % len(found)])
        return bool(found)

    @cached_property
    def _haystacks(self) -> list[str]:
        return search_texts(self.replay)

    def set_filter(self, text: str) -> None:
        self.filter = text.strip()
        matches = matcher(self.filter, {name for step in self.replay.steps for name in commands_of(step)})
        self.shown = [index for index, haystack in enumerate(self._haystacks) if matches(haystack)]
        self.files = [
            file
            for file in self.replay.files
            if any(matches(printable(name).lower()) for name in (file.path, *file.former))
        ]
        self.seek(self.position)

    def touches_so_far(self, file: FileActivity) -> int:
        reached = bisect_right(file.steps, self.cursor)
        if not file.failures:
            return reached
        return sum(self.marks[index] != "error" for index in file.steps[:reached])

    def latest_file(self) -> tuple[int, int]:
        """The last step so far that touched one of `files`, and that file's place among them."""
        reached = (
            (file.steps[bisect_right(file.steps, self.cursor) - 1], number)
            for number, file in enumerate(self.files)
            if file.steps[0] <= self.cursor
        )
        return max(reached, default=(-1, 0))
