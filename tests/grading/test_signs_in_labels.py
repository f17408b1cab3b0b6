"""Labels and replies that differ only by a sign."""

import pytest

from gate.grading.answers import read_answer
from gate.suites.grading_rules import AnswerRules, Grading

FORMS = ["{}", "**{}**", "{}.", "It is {}, I think.", "Answer: {}", "The answer is {} because x."]
NONE = "(no label)"


def read(labels, text):
    return read_answer(Grading(AnswerRules(tuple(labels.split()))), text, None)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(
    ("labels", "word", "answer"),
    [
        *(("C Python", word, NONE) for word in ("C++", "C#", "C++17", "C--", "C♯")),
        *(("A B AB", word, NONE) for word in ("A+", "B-", "AB−", "AB+")),
        *(("C C++ C# .NET", word, word) for word in ("C", "C++", "C#", ".NET")),
        *(("A A+ A-", word, word) for word in ("A+", "A-")),
        ("C++ Python", "C", NONE),
        ("NET GROSS", ".NET", NONE),
        ("NET .NET", ".NET", ".NET"),
        ("NET .NET", "NET", "NET"),
        ("5 6", ".5", NONE),
        ("card_lost? other", "card_lost", "card_lost?"),
        ("card_lost? other", "Card lost?", "card_lost?"),
        ("card_lost other", "card_lost?", "card_lost"),
        ("urgent! other", "urgent", "urgent!"),
        ("lost lost?", "lost", "lost"),
        ("lost lost?", "lost?", "lost?"),
        ("? yes", "maybe", NONE),
    ],
)
def test_a_sign_is_part_of_a_name_and_punctuation_is_not(labels, word, answer, form):
    assert read(labels, form.format(word)) == answer


@pytest.mark.parametrize(
    ("labels", "text", "answer"),
    [
        ("A B", "B- Paris", "B"),
        ("A B", "##B##", "B"),
        ("A B", "A+B", "(several labels)"),
        ("billing other", "billing-related", "billing"),
        ("billing other", "...billing", "billing"),
        ("billing other", "I see.billing", "billing"),
        (".NET Java", "NET", ".NET"),
        ("lost? lost!", "lost?", "lost?"),
    ],
)
def test_other_punctuation_is_passed_over(labels, text, answer):
    assert read(labels, text) == answer
