"""PHP's tools."""

from cully.shell.runners.row import Runner

_PHPUNIT = (
    "--testdox --colors=always|never|auto --stop-on-* --fail-on-* --display-* --coverage-text "
    "--coverage-clover= --coverage-html= --log-junit= --order-by= --do-not-cache-result "
    "--ansi --no-ansi -d=memory_limit* -c=phpunit.xml*|phpunit.dist.xml "
    "--configuration=phpunit.xml*|phpunit.dist.xml"
)
# With Laravel's PAO, these tools answer an agent with one line of JSON.
_JSON = r'\{"tool":"%s","result":"(?:passed|(?P<bad>fail(?:ed)?))"'
_JSON_COUNTS = (
    r'(?:,"tests":\d+,"passed":(?P<passed>\d+)'
    r'(?:[^[\n]*?"failed":(?P<failed>\d+))?(?:[^[\n]*?"errors":(?P<errors>\d+))?)?'
)

ROWS = (
    Runner(
        "phpunit",
        "php",
        "test",
        "phpunit, simple-phpunit, paratest, codecept run",
        summary=(
            r"OK \((?P<passed>\d+) tests?, \d+ assertions?\)",
            r"Tests: (?P<total>\d+), Assertions: \d+(?P<tally>.*)\.$",
            _JSON % "(?:phpunit|pest|paratest)" + _JSON_COUNTS,
        ),
        failure=(r"FAILURES!$", r"ERRORS!$"),
        trouble=(
            r"There (?:was|were) \d+ (?:failure|error)s?:$",
            r"PHP (?:Fatal|Parse) error: ",
            r"[.SIRWDN]*[FE][.SIRWDNFE]* +\d+ / \d+ \( *\d+%\)$",
            r"Failed asserting that ",
        ),
        empty=(r"No tests executed!",),
        unstarted=(r'Test file ".*" not found',),
        harmless=_PHPUNIT,
        valued="--bootstrap --filter --testsuite --group",
    ),
    Runner(
        "pest",
        "php",
        "test",
        "pest, artisan test",
        summary=(r"Tests: +(?P<tally>\d+ [a-z]+(?:, \d+ [a-z]+)*)(?: \(\d+ assertions?\))?$(?<!total)",),
        trouble=(r"FAIL(?:ED)?  +Tests\\",),
        borrows="phpunit",
        empty=(r"INFO +No tests found\.",),
        harmless=f"{_PHPUNIT} -p --processes= --compact --profile --min=",
        valued="--filter --testsuite --group",
    ),
    Runner(
        "phpstan",
        "php",
        "types",
        "phpstan",
        summary=(r"\[OK\] No errors", _JSON % "phpstan"),
        failure=(r"\[ERROR\] Found \d+ errors?",),
        trouble=(r"\S+\.php:\d+:[A-Z]", r"Line +\S+\.php\b"),
        unless="clear-result-cache --generate-baseline",
        verbs="analyse analyze",
        harmless="--memory-limit= --error-format= --no-interaction --ansi --no-ansi -l=max --level=max "
        "-c=phpstan.neon*|phpstan.dist.neon --configuration=phpstan.neon*|phpstan.dist.neon",
    ),
    Runner(
        "psalm",
        "php",
        "types",
        "psalm",
        summary=(r"No errors found!",),
        failure=(r"[1-9]\d* errors? found$",),
        harmless="--threads= --show-info= --stats",
    ),
    Runner(
        "phpcs",
        "php",
        "lint",
        "phpcs",
        failure=(r"FOUND \d+ ERRORS? (?:AND \d+ WARNINGS? )?AFFECTING ",),
        trouble=(r"PHPCBF CAN FIX THE \d+ MARKED",),
        silent=True,
        chatter=r"\.+ +\d+ / \d+ \(|Time: [\d.]+ ?m?s",
        unless="-i",
        harmless="-p -s --report= --standard=",
    ),
    Runner(
        "php -l",
        "php",
        "lint",
        "php -l",
        part=(r"No syntax errors detected in ",),
        failure=(r"Errors parsing \S",),
        alarm=("Errors parsing a.php",),
    ),
    Runner(
        "pint",
        "php",
        "lint",
        "pint --test",
        summary=(r"PASS +\.+ \d+ files?$", _JSON % "pint"),
        failure=(r"FAIL +\.+ \d+ files?, ",),
    ),
    Runner(
        "php-cs-fixer",
        "php",
        "lint",
        "php-cs-fixer check, php-cs-fixer fix --dry-run",
        summary=(r"Found (?:0|(?P<bad>\d+)) of \d+ files that can be fixed",),
        harmless="--diff --using-cache= --show-progress= --allow-risky= --ansi",
    ),
)
