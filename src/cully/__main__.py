"""The `cully` command."""

import gc
import sys


def main() -> None:
    # An agent waits for each hook, and the way through click would take four times as long.
    if len(sys.argv) == 3 and sys.argv[1] == "hook" and not sys.argv[2].startswith("-"):
        from cully.capture.hook_client import deliver

        deliver(sys.argv[2])
        return
    # Start-up makes many objects and next to no garbage, so looking for some that often is wasted.
    # These three keep an object for each file of the project, and end as soon as they have judged them.
    gc.set_threshold(0 if sys.argv[1:2] in (["check"], ["verify"], ["prove"]) else 50_000)
    from cully.cli.boundary import run

    try:
        sys.exit(run(sys.argv[1:]))
    finally:
        gc.freeze()  # the user waits, and a last search for garbage is most of the interpreter's shutdown


if __name__ == "__main__":
    main()
