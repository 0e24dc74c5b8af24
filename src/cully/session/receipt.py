"""The verdict on a work tree or a commit, as `cully verify` shows it."""

from collections.abc import Collection, Iterator
from pathlib import Path

from cully.base.errors import CullyError
from cully.describe.receipt import Origin, Receipt
from cully.journal import store
from cully.journal.event import Family
from cully.session.commit import commit_content, gather_commit
from cully.session.work_tree import Evidence, gather
from cully.tree.listing import Incomparable
from cully.tree.objects import commit_of
from cully.tree.project import find_project
from cully.verdict.case import all_runs
from cully.verdict.matching import uncommitted_in
from cully.verdict.model import Verdict, Weakening
from cully.verdict.notes import review_notes
from cully.verdict.outputs import read_content
from cully.verdict.proofs import read_proof
from cully.verdict.store import folder_of
from cully.verdict.weakening import accept

_TIME_LIMIT = 30.0  # the first look at a large tree reads all of it


def _evidence(
    home: Path, root: Path, required: tuple[Family, ...], base: str | None, commit: str | None
) -> Evidence:
    if commit is None:
        return gather(home, root, required=required, base=base, time_limit=_TIME_LIMIT)
    return gather_commit(home, root, commit, required=required, base=base)


def receipt_for(
    home: Path,
    root: Path,
    required: tuple[Family, ...] = (),
    base: str | None = None,
    commit: str | None = None,
) -> Receipt:
    """On a commit if one is named, and otherwise on the work tree."""
    evidence = _evidence(home, root, required, base, commit)
    verdict = evidence.verdict()
    runs = all_runs(evidence.runs, evidence.sessions)
    notes = review_notes(verdict, runs, evidence.content, folder_of(home, root))
    proof = read_proof(folder_of(home, root), verdict.tree.fingerprint)
    return Receipt(verdict, notes, proof, evidence.config.allow_old_failures)


def _agents(home: Path, sessions: Collection[str]) -> Iterator[tuple[str, str]]:
    """A run of `cully check` outside a session has no journal."""
    from cully.agents import registry
    from cully.session.checkpoints import OpenJournal

    for file in store.all_sessions(home):
        if file.id in sessions:
            try:
                yield file.id, registry.title(OpenJournal(home, file).tracked()[0].agent) or "an agent"
            except (OSError, CullyError):
                yield file.id, "an agent"


def origin_of(home: Path, root: Path, verdict: Verdict) -> Origin:
    runs = (*verdict.evidence, *(each.run for each in verdict.checks if each.run))
    agents, project = dict(_agents(home, {run.session for run in runs})), find_project(root)
    head = commit_of(root, "HEAD") if project.git_dir else None
    commit = verdict.tree.commit or head
    branch = project.branch() if commit == head else None
    branch = None if branch and commit and commit.startswith(branch) else branch
    if verdict.tree.commit or not head:
        return Origin(commit, branch, (), agents)
    content, committed = read_content(home, root, _TIME_LIMIT), commit_content(home, root, head)
    if isinstance(content, Incomparable) or isinstance(committed, Incomparable):
        return Origin(commit, branch, None, agents)
    same = content.fingerprint == verdict.tree.fingerprint
    return Origin(commit, branch, uncommitted_in(content, committed) if same else None, agents)


def accept_weakening(home: Path, root: Path, commit: str | None) -> tuple[Weakening, ...]:
    """Returns what was accepted."""
    if weakened := _evidence(home, root, (), None, commit).tree.weakened:
        try:
            accept(folder_of(home, root), weakened)
        except OSError as error:
            message = f"Nothing was accepted: the Cully directory cannot be written ({error.strerror})."
            raise CullyError(message, "Run this in your own terminal.", exit_code=2) from None
    return weakened
