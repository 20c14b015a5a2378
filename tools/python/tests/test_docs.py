import doctest
import pkgutil
import re
from pathlib import Path

import pytest

PAGE = Path(__file__).parents[3] / "docs" / "python.md"
SECTIONS = dict(re.findall(r"^## (.*)\n((?:(?!## ).*\n)*)", PAGE.read_text(), re.MULTILINE))


@pytest.mark.parametrize("title", [title for title, text in SECTIONS.items() if ">>>" in text])
def test_examples(title):
    examples = doctest.DocTestParser().get_doctest(SECTIONS[title].replace("```", ""), {}, title, str(PAGE), 0)
    outcome = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(examples)
    assert outcome.attempted > 0 and outcome.failed == 0


@pytest.mark.parametrize("name", sorted(set(re.findall(r"`(?:import )?(terrace(?:\.\w+)+)", PAGE.read_text()))))
def test_names(name):
    assert pkgutil.resolve_name(name)
