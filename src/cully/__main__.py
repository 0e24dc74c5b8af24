"""The `cully` command."""

import sys


def main() -> None:
    # An agent waits for each hook, so that path does not load the command-line library.
    if len(sys.argv) == 3 and sys.argv[1] == "hook" and not sys.argv[2].startswith("-"):
        from cully.capture.hook_client import deliver

        deliver(sys.argv[2])
        return
    from cully.cli.boundary import run

    sys.exit(run(sys.argv[1:]))


if __name__ == "__main__":
    main()
