"""Figures that have no target, since nobody would feel one. Each may get a fifth worse than at 0.3.0."""

from bench.figure import Figure

SLACK = 1.2
RATIOS = {
    "Added to a Claude Code Read call under `cully run`": 0.45,
    "Added to a Claude Code Bash call under `cully run`": 0.65,
    "Added to a Claude Code Read call by always-on hooks": 0.44,
    "Added to a Claude Code Bash call by always-on hooks": 0.70,
    "Output through the terminal, clearing frames": 2.24,
    "import 100 MB, Claude Code": 10.0,
    "import 100 MB, Codex": 16.2,
    "An idle session's memory under `cully run`": 18.7,
    "An idle session's memory under `setup --always`": 13.6,
}


def as_at_release(figure: Figure) -> Figure:
    then = RATIOS[figure.what]
    bound = then * SLACK if figure.direction == "at most" else then / SLACK
    return figure._replace(target=round(bound, 2), absolute=False)
