"""Figures that have no target, since nobody would feel one. Each may get a fifth worse than at 0.3.0."""

from bench.figure import Figure

SLACK = 1.2
RATIOS = {
    "Added to a Claude Code Read call under `cully run`": 0.43,
    "Added to a Claude Code Bash call under `cully run`": 0.69,
    "Added to a Claude Code Read call by always-on hooks": 0.50,
    "Added to a Claude Code Bash call by always-on hooks": 0.72,
    "Output through the terminal, clearing frames": 2.43,
    "import 100 MB, Claude Code": 7.55,
    "import 100 MB, Codex": 10.7,
    "An idle session's memory under `cully run`": 16.5,
    "An idle session's memory under `setup --always`": 11.9,
}


def as_at_release(figure: Figure) -> Figure:
    then = RATIOS[figure.what]
    bound = then * SLACK if figure.direction == "at most" else then / SLACK
    return figure._replace(target=round(bound, 2), absolute=False)
