import pytest

from scaffold.languages.makefile import Makefile


def test_recipe_lines_include_prerequisites_and_variables():
    makefile = Makefile("make", "RUN := pytest\ntest: lint\n\t@$(RUN) -q\nlint: ; -ruff check\n")
    assert list(makefile.iter_recipe_lines([])) == [("pytest -q", True), ("ruff check", False)]


@pytest.mark.parametrize(
    ("parameters", "requires_arguments"),
    [("", False), (" *args", False), (' filter="a: b"', False), (" name", True), (" +files", True)],
)
def test_just_parameters_are_not_targets(parameters, requires_arguments):
    makefile = Makefile("just", f"test{parameters}:\n  pytest\n")
    assert list(makefile.rules) == ["test"]
    assert makefile.rules["test"].requires_arguments is requires_arguments
    assert list(makefile.iter_recipe_lines(["test"])) == [("pytest", True)]
