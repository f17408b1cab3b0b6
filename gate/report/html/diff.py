"""The lines of a unified diff, each with its kind."""

_KINDS = {"+": "added", "-": "removed", "@": "hunk"}


def diff_lines(diff: str) -> list[tuple[str, str]]:
    lines = diff.removesuffix("\n").split("\n") if diff else []
    # Further down, a line that starts with three dashes is a removed line of the prompt.
    has_header = [line[:4] for line in lines[:2]] == ["--- ", "+++ "]
    return [(_KINDS.get(line[:1], "context"), line) for line in lines[2 if has_header else 0 :]]
