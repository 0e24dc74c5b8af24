import pytest

from cully.checks.finding import check_command

SCRIPT = '\ufeff{"scripts": {"test": "vitest"}}'


@pytest.mark.parametrize(
    ("files", "command"),
    [
        ({"Makefile": ".PHONY: check\r\nlint test: build\r\n"}, "make test"),
        ({"Makefile": "test := 1\nbuild:\n", "go.mod": ""}, "go test ./..."),
        ({"justfile": "check *args:\n"}, "just check"),
        ({"mise.toml": "[tasks.test]\n"}, "mise run test"),
        ({"package.json": SCRIPT}, "npm test"),
        ({"package.json": SCRIPT, "bun.lock": ""}, "bun run test"),
        ({"package.json": '{"scripts": {"test": "echo \\"Error: no test specified\\""}}'}, None),
        ({"package.json": "[broken"}, None),
        ({"pyproject.toml": "[tool.pytest.ini_options]", "uv.lock": ""}, "uv run pytest"),
        ({"Cargo.toml": ""}, "cargo test"),
        ({"App.sln": ""}, "dotnet test"),
        ({}, None),
    ],
)
def test_the_command_comes_from_the_projects_own_files(tmp_path, files, command):
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    assert check_command(tmp_path) == command
