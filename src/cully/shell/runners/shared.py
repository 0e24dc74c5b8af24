"""Ways to fail that belong to no runner in particular."""

from cully.shell.runners.row import Runner

LAUNCH = Runner(
    "launch",
    None,
    None,
    # `name` is what could not be found, and has to be the check's own program or launcher.
    unstarted=(
        r"\S+: (?:(?:line )?\d+: )?(?:exec: )?(?P<name>[^\s:]+): (?:command )?not found$",
        r"(?:\S+ )?[Cc]ommand not found: (?P<name>\S+)$",
        r"\S+: (?:line \d+: )?['‘]?(?P<name>[^\s:'’]+)['’]?: No such file or directory$",
        r"\S+: (?:line \d+: )?(?P<name>[^\s:]+): Permission denied",
        r"\S+: (?:line \d+: )?(?P<name>[^\s:]+): cannot execute",
        r"\S+: no such file or directory: (?P<name>\S+)$",
        r"\S+: permission denied: (?P<name>\S+)$",
        r"\S*python[\d.]*: No module named (?P<name>\S+)$",
        r"\S*python[\d.]*: can't open file '(?P<name>[^']+)'",
        r"timeout: failed to run command ['‘](?P<name>[^'’]+)",
        r"error: Failed to spawn: `(?P<name>[^`]+)`",
        r".*[Cc]ommand \"(?P<name>[^\"]+)\" not found",
        r".*exec: \"(?P<name>[^\"]+)\": executable file not found",
        r"Could not open input file: (?P<name>\S+)",
        r"npm (?:error|ERR!) (?:could not determine executable|npx canceled due to missing)",
        r"service \"\S+\" is not running",
        r"(?:docker: )?Cannot connect to the Docker daemon",
        r"Could not locate Gemfile",
        r"Run `bundle install` to install missing gems",
        r"Your Ruby version is .*, but your Gemfile specified",
    ),
)

CRASH = Runner(
    "crash",
    None,
    None,
    # Only as the last words of the output.
    trouble=(
        r"[\w.]*[a-zS]Error: .*\n*\Z",
        r"Node\.js v\d+\.\d+\.\d+\n*\Z",
        r".*\.rb:\d+:in [`']<main>'.*\n*\Z",
        r"thrown in \S+\.php on line \d+\n*\Z",
        r"FATAL ERROR: .* JavaScript heap out of memory",
        r".*Segmentation fault.*\n*\Z",
        r".*\(core dumped\).*\n*\Z",
    ),
)
