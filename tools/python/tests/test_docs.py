import doctest
import pkgutil
import re
from pathlib import Path

import pytest

DOCS = Path(__file__).parents[3] / "docs"
PAGES = "".join((DOCS / name).read_text() for name in ("python.md", "jax.md"))
SECTIONS = re.findall(r"^## (.*)\n((?:(?!#+ ).*\n)*)", PAGES, re.MULTILINE)
EXAMPLES = {title: text for title, text in SECTIONS if ">>>" in text}


@pytest.mark.parametrize("title", EXAMPLES)
def test_examples(title):
    examples = doctest.DocTestParser().get_doctest(EXAMPLES[title].replace("```", ""), {}, title, None, 0)
    outcome = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(examples)
    assert outcome.attempted > 0 and outcome.failed == 0


@pytest.mark.parametrize("name", sorted(set(re.findall(r"`(?:import )?(terrace(?:\.\w+)+)", PAGES))))
def test_names(name):
    assert pkgutil.resolve_name(name)
