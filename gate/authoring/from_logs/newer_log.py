"""Adding the calls of a newer log to a suite."""

from gate.authoring.add_cases import add_cases
from gate.authoring.from_logs import traffic
from gate.authoring.from_logs.choose import choose
from gate.authoring.from_logs.prompt import PromptFinder
from gate.authoring.from_logs.proof import prove, usable
from gate.authoring.from_logs.rebuild import Rebuilder, Rebuilt
from gate.authoring.from_logs.shared_text import group_calls
from gate.errors import InputError
from gate.file_tree import Tree
from gate.logs.log import Log
from gate.suites.limits import MAX_CASES
from gate.suites.load import load_prompt
from gate.suites.requests.app import Application
from gate.suites.types import Suite
from gate.text import count, list_ids

_JUDGE = "`side_by_side: {model: MODEL}`"


def import_log(
    tree: Tree, suite: Suite, source: traffic.Source
) -> tuple[dict[str, bytes], list[str]]:
    """The files to write, and what to tell the user."""
    room = min(source.limit, MAX_CASES - len(suite.cases))
    if not room:
        raise InputError(
            f"has {MAX_CASES:,} cases, which is the limit. Remove some.", file=suite.path
        )
    log = source.read(bool)
    notes = log.summary()
    prompt, input_var = load_prompt(tree, suite.path)
    finder = PromptFinder(tree, source.paths, log.templates, None)
    if isinstance(prompt, Application):
        found, said = _for_application(tree, suite, source, log, finder)
        notes += said
    else:
        found, is_sample = traffic.rebuilt(source, log, Rebuilder(prompt, input_var))
        found = finder.without_other_prompts(found, suite.prompt_sources)
        notes += [traffic.sample_note(found)] * is_sample
        notes += prove(found, suite.cases[0].request, ()) if found else []
    if not (kept := usable(found)):
        problem = "cannot send any of the log's calls. To gate their prompt, use `init --logs`."
        raise InputError("\n".join([problem, *notes]), file=suite.path)
    chosen = choose(kept, room, suite.prompt_text, suite.cases, redact=source.redact)
    notes += chosen.notes
    if not chosen.cases:
        return {}, [*notes, f"{suite.name} has them all, so nothing was written."]
    try:
        files = add_cases(tree, suite, chosen.cases, "-imported.jsonl")
    except InputError as error:
        if "nothing to grade" not in error.problem:
            raise
        problem = "could not grade the log's calls, as they have no expected answers. Add"
        raise InputError(f"{problem} {_JUDGE}, and import again.", file=suite.path) from None
    notes.append(f"Added {count(len(chosen.cases), 'case')} to {next(iter(files))}.")
    if not suite.side_by_side:
        notes.append(
            f"They have no expected answer, and take {count(suite.runs, 'sample')} each in the "
            f"baseline. Label them, or add {_JUDGE} to the suite."
        )
    return files, notes


def _for_application(
    tree: Tree, suite: Suite, source: traffic.Source, log: Log, finder: PromptFinder
) -> tuple[list[Rebuilt], list[str]]:
    assert suite.app
    groups, watched = group_calls(log.calls), set(suite.app.files) - set(source.paths)
    group = traffic.app_group(groups, tree, (suite.app.function or ())[:1], watched)
    names = {name for case in suite.cases for name in case.vars}
    found = traffic.app_cases(group, finder, names)
    notes = [traffic.APP_NOTE, *[traffic.sample_note(found)] * log.is_sample]
    if len(groups) > 1:
        notes.append(f"Of the log's {len(groups)} prompts, only {group.name} was used.")
    if missing := sorted(names.difference(*(one.vars for one in found))):
        notes.append(
            f"The log does not give {list_ids(missing)}, which other cases have as `vars`."
        )
    return found, notes
