from pathlib import Path

import pytest

from fuzz.targets import TARGETS


@pytest.mark.parametrize("name", TARGETS)
def test_the_seeds_and_every_case_that_fuzzing_has_found_pass(name):
    inputs = [*TARGETS[name].seeds(), *map(Path.read_bytes, Path(__file__).parent.glob(f"cases/{name}-*"))]
    assert len(inputs) >= 3
    for data in inputs:
        TARGETS[name].run(data)
