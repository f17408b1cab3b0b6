"""Which placeholder `init` gives a case's input to."""

import pytest


def init(project, prompt, name="p.md", column="question"):
    project.write(f"app/{name}", prompt)
    project.write("app/c.csv", f"{column},label\nCan I have it back?,REFUND\n")
    return project.gate("init", f"app/{name}", "--cases", "app/c.csv", "--model", "m")


@pytest.mark.parametrize(
    ("prompt", "file", "name"),
    [
        ("Answer from this:\n{context}", "p.md", "context"),
        ("Use {{ retrievedDocs }}", "p.md", "retrievedDocs"),
        ("Today is {current_date}.", "p.md", "current_date"),
        ("Answer from this:\n{document}", "p.md", "document"),
        ("You are the assistant of {brand}. Be brief.", "p.md", "brand"),
        ("Menu:\n{menu}", "system.md", "menu"),
        ("---\nmodel: openai/m\n---\n{{role 'system'}}Use {{context}}", "p.prompt", "context"),
    ],
)
def test_background_is_asked_for(project, prompt, file, name):
    outcome = init(project, prompt, file)
    assert (outcome.code, f"Add a column named {name}" in outcome.err) == (2, True)
    assert init(project, prompt, file, column=name).code == 0


@pytest.mark.parametrize(
    "prompt",
    ["Sort {ticket} now.", "You are a clerk.\nSort this: {blurb}", "Sort {customer_email}"],
)
def test_a_place_for_the_input_gets_it(project, prompt):
    assert init(project, prompt).code == 0
    assert "input_var: " in project.read("app/p.gate.yaml")


def test_starter_cases_give_the_background_as_a_variable(project):
    project.write("app/p.md", "Answer from this:\n{context}")
    outcome = project.gate("init", "app/p.md", "--model", "m")
    assert "[system]\n    Answer from this:\n    example\n  [user]" in outcome.out


def test_a_dotprompt_that_only_loops_is_refused(project):
    outcome = init(project, "{{#each turns}}{{who}}: {{said}}\n{{/each}}", "p.prompt")
    assert (outcome.code, "loops over the text" in outcome.err) == (2, True)
