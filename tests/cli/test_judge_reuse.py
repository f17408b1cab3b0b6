"""Equal replies are embedded once. They are judged once only in a check's screen."""

import itertools

from tests.support.project import BENIGN


def test_equal_replies_share_an_embedding_and_in_the_screen_a_judgement(project, model):
    turns = itertools.count()

    def answer(body):
        if body["model"] != "judge":
            return f"reply {next(turns) % 3}"
        if "Purple gravel" in str(body):
            return '{"score": 0}'
        return '{"score": 1}' if "reply 0" in str(body) else '{"score": 0.9}'

    model.answer = answer
    checks = [
        {"judge": {"rubric": "It is polite.", "model": "judge"}},
        {"similar": {"to": "hello", "provider": "sim", "model": "embedder"}},
    ]
    project.suite(answer=None, checks=checks, cases=[{"input": "one"}, {"input": "two"}])

    def asked():
        models = [body["model"] for body in model.bodies]
        model.calls.clear()
        return models.count("judge"), models.count("embedder")

    project.release()
    assert asked() == (2 * 40, 4)
    project.prompt(BENIGN)
    assert project.check().code == 0
    assert asked() == (6 + 1, 4)  # One planted reply shows that the judge can fail one.
