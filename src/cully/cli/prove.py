from dataclasses import replace

import click

from cully.base.errors import CullyError
from cully.base.text import printable, width
from cully.checks.proving import prove
from cully.checks.scratch.folder import remove_left_copies
from cully.cli.common import Tone, json_option, paint, print_json, print_wrapped
from cully.cli.in_a_copy import hand_over, say, stored, timeout_option, work_tree_of
from cully.config import settings
from cully.config.home import cully_home
from cully.describe.proof import file_text, proof_document, proof_reason
from cully.describe.receipt import proof_markdown
from cully.tree.base import find_base
from cully.tree.project import find_project
from cully.verdict.filing import Aside, aside_as_line
from cully.verdict.proofs import Proof, Result

_MARKS: dict[Result, tuple[str, Tone | None]] = {
    "proven": ("✓", "good"),
    "unproven": ("·", None),
    "unknown": ("?", "caution"),
}
_WIDEST_COLUMN = 48


def _show(proof: Proof) -> None:
    result = proof.whole.result
    print_wrapped("", f"{result.upper()} · {printable(proof_reason(proof))}", _MARKS[result][1])
    column = min(max((width(printable(path)) for path in proof.files), default=0), _WIDEST_COLUMN)
    for path, finding in proof.files.items():
        (mark, tone), name = _MARKS[finding.result], printable(path)
        print(
            paint(f"  {mark} {name}{' ' * (column - width(name))}    {printable(file_text(finding))}", tone)
        )


@click.command()
@click.option("--base", "base_name", metavar="REV", help="Take the change to be all that came after REV.")
@click.option("--files", "by_file", is_flag=True, help="Also put back one source file at a time.")
@timeout_option
@json_option
@click.option("--markdown", is_flag=True, help="Print the result for a pull request or a CI job's summary.")
def command(base_name: str | None, by_file: bool, limit: int, as_json: bool, markdown: bool) -> int:
    """Show that the tests notice this change.

    In a scratch copy, it runs the changed tests with the change, where they must pass, and without its
    source, where they must fail. The result is proven, unproven or unknown. The exit code is 0 if it is
    proven, and 1 if not.
    """
    if as_json and markdown:
        raise click.UsageError("--json and --markdown cannot be used together.")
    home, project = cully_home(), find_project(".")
    remove_left_copies(project.root, home)
    if not (base := find_base(project.root, base_name) if project.git_dir else None):
        raise CullyError(
            "There is no commit to compare this work with.", "It takes a Git repository.", exit_code=2
        )
    content = work_tree_of(home, project.root)
    proof = prove(home, content, base, by_file=by_file, limit=limit, say=say)
    if as_json:
        print_json({"version": 1, **proof_document(proof)})
    elif markdown:
        print(proof_markdown(proof))
    else:
        _show(proof)
    kept = proof if settings.JOURNAL_PATHS.enabled() else replace(proof, files={})
    if not stored(home, aside := Aside(str(project.root), [], kept)):
        hand_over(home, [aside_as_line(aside, content.key)])
    return 0 if proof.whole.result == "proven" else 1
