from dataclasses import replace

import pytest

from scaffold.documents.models import Step
from scaffold.verify.rules.dead_code.dead_imports import check_dead_imports
from tests.verify.rules.dead_code.support import list_finding_locations, run_dead_code_rules
from tests.verify.support import make_verify_context

PACKAGE = {"shop/__init__.py": "", "shop/old.py": "def tax(): ...\ndef total(): ...\n"}
MODULE_REMOVED = {"shop/old.py": None}
TAX_FUNCTION_REMOVED = {"shop/old.py": "def total(): ...\n"}
NEWER_SYNTAX = """# Größe
type Id = (
    int
)
def first[
    T
](a: T):
    try:
        t'''{a}
        '''
    except KeyError, OSError:
        return f'{a['k']}' 'more'
"""


def find_dead_imports(tmp_path, before, after, **options):
    return run_dead_code_rules(tmp_path, before, after, "dead-import", "dead-name", **options)


@pytest.mark.parametrize(
    "code",
    [
        "import shop.old",
        "import shop.old as old",
        "from shop.old import tax, total",
        "from shop import old",
        "from . import old",
        "from .old import *",
        "from .old import never_there",
        "def late():\n    from ..shop.old import tax",
        "if TYPE_CHECKING:\n    from .old import tax",
        "importlib.import_module('shop.old')",
        "import_module('.old', __package__)",
        "mock.patch('shop.old.tax')",
        "try:\n    pass\nexcept ImportError:\n    import shop.old",
        NEWER_SYNTAX + "from .old import tax",
    ],
)
def test_import_of_removed_module_is_error(tmp_path, code):
    (finding,) = find_dead_imports(tmp_path, PACKAGE | {"shop/cart.py": code}, MODULE_REMOVED)
    assert list_finding_locations([finding]) == [("error", "shop/cart.py", code.count("\n") + 1)]
    assert "`shop/old.py`" in finding.message


@pytest.mark.parametrize(
    "code",
    [
        "from .old import total, tax as vat",
        "import shop.old\nshop.old.tax()",
        "from shop import old\nold.tax.cache_clear()",
        "from .old import *\ntax()",
        "monkeypatch.setattr('shop.old.tax', None)",
    ],
)
def test_use_of_removed_name_is_error(tmp_path, code):
    (finding,) = find_dead_imports(tmp_path, PACKAGE | {"shop/cart.py": code}, TAX_FUNCTION_REMOVED)
    assert (finding.rule, finding.severity, finding.path) == ("dead-name", "error", "shop/cart.py")
    assert "`tax`" in finding.message


@pytest.mark.parametrize(
    "code",
    [
        "try:\n    from .old import tax\nexcept (ImportError, OSError):\n    tax = None",
        "with pytest.raises(ImportError):\n    from shop.old import tax",
        "from . import old\nif hasattr(old, 'tax'):\n    old.tax()",
        "from . import old\ndef f(old):\n    return old.tax",
        "# from .old import tax\ntext = 'from .old import tax'",
        "from .old import missing_all_along",
        "from .old import tax\nthis is not (python",
    ],
)
def test_optional_or_unrelated_reference_is_not_reported(tmp_path, code):
    assert find_dead_imports(tmp_path, PACKAGE | {"shop/cart.py": code}, TAX_FUNCTION_REMOVED) == []


@pytest.mark.parametrize(
    "code",
    [
        "from .new import tax",
        "from .new import *",
        "from elsewhere import *",
        "def __getattr__(name): ...",
        "if FAST:\n    tax, other = pair\n",
        "def load():\n    global tax\n    tax = 1",
        "globals().update(rates)",
        NEWER_SYNTAX + "def tax[T](): ...",
    ],
)
def test_name_that_is_still_exported_is_not_reported(tmp_path, code):
    before = PACKAGE | {"app.py": "from shop.old import tax"}
    assert (
        find_dead_imports(tmp_path, before, {"shop/old.py": code, "shop/new.py": "tax = 1"}) == []
    )


@pytest.mark.parametrize(
    "after", [TAX_FUNCTION_REMOVED, {"shop/old.py": "__all__ = []\ndef tax(): ..."}]
)
def test_a_name_is_followed_through_star_imports(tmp_path, after):
    before = PACKAGE | {"shop/__init__.py": "from .old import *", "app.py": "import shop\nshop.tax"}
    assert list_finding_locations(find_dead_imports(tmp_path, before, after)) == [
        ("error", "app.py", 2)
    ]


def test_removing_package_init_removes_its_names(tmp_path):
    before = {"shop/__init__.py": "RATE = 1", "shop/a.py": "from . import RATE", "shop/b.py": ""}
    after = {"shop/__init__.py": None, "shop/b.py": "from . import a"}
    assert list_finding_locations(find_dead_imports(tmp_path, before, after)) == [
        ("error", "shop/a.py", 1)
    ]


def test_package_import_of_removed_submodule_is_error(tmp_path):
    before = PACKAGE | {"shop/__init__.py": "from . import old"}
    assert list_finding_locations(find_dead_imports(tmp_path, before, MODULE_REMOVED)) == [
        ("error", "shop/__init__.py", 1)
    ]


@pytest.mark.parametrize(
    ("module", "other_paths"),
    [
        ("src/shop/old.py", ["src/shop/__init__.py"]),
        ("shop/old.py", ["shop/other.py"]),
        ("shop/old/__init__.py", []),
        ("backend/shop/old.py", ["backend/shop/__init__.py"]),
        ("libs/a/src/shop/old.py", ["libs/a/pyproject.toml"]),
    ],
)
def test_modules_resolve_in_common_project_layouts(tmp_path, module, other_paths):
    before = dict.fromkeys([module, *other_paths], "") | {"tests/test_a.py": "from shop import old"}
    assert list_finding_locations(find_dead_imports(tmp_path, before, {module: None})) == [
        ("error", "tests/test_a.py", 1)
    ]


@pytest.mark.parametrize("new_path", ["shop/old/__init__.py", "shop/old.pyx", "src/shop/old.py"])
def test_moved_module_with_same_name_is_not_reported(tmp_path, new_path):
    before = PACKAGE | {"app.py": "from shop.old import tax"}
    assert find_dead_imports(tmp_path, before, MODULE_REMOVED | {new_path: "tax = 1"}) == []


def test_removed_module_named_like_library_is_not_reported(tmp_path):
    removed_paths = ["shop/json.py", "tools/yaml.py", "six.py"]
    before = PACKAGE | dict.fromkeys(removed_paths, "") | {"shop/cart.py": "import json, yaml, six"}
    assert (
        find_dead_imports(
            tmp_path, before, dict.fromkeys(removed_paths) | {"requirements.txt": "six==1.17"}
        )
        == []
    )


def test_a_rename_is_named_in_the_fix(tmp_path):
    before = PACKAGE | {"app.py": "import shop.old"}
    (finding,) = find_dead_imports(
        tmp_path, before, {"shop/new.py": ""}, renames={"shop/new.py": "shop/old.py"}
    )
    assert finding.fix == "Import from `shop/new.py`."


def test_broken_relative_import_in_moved_file_is_error(tmp_path):
    code = "from .old import tax"
    renames = {"shop/web/cart.py": "shop/cart.py"}
    before, after = PACKAGE | {"shop/cart.py": code}, {"shop/web/cart.py": code}
    assert list_finding_locations(find_dead_imports(tmp_path, before, after, renames=renames)) == [
        ("error", "shop/web/cart.py", 1)
    ]


def test_import_of_transient_module_is_error(tmp_path):
    steps = [Step("1.1", "1", "create", "shop/shim.py"), Step("2.1", "2", "delete", "shop/shim.py")]
    findings = find_dead_imports(
        tmp_path, PACKAGE, {"app.py": "from shop.shim import a"}, planned=steps
    )
    assert list_finding_locations(findings) == [("error", "app.py", 1)]


def test_an_uncertain_removal_is_a_warning(tmp_path):
    context = make_verify_context(tmp_path, PACKAGE | {"app.py": "import shop.old"}, MODULE_REMOVED)
    changes = {path: replace(change, is_certain=False) for path, change in context.changes.items()}
    assert list_finding_locations(check_dead_imports(replace(context, changes=changes))) == [
        ("warning", "app.py", 1)
    ]


def test_definition_wrapped_in_string_counts_as_removed(tmp_path):
    code = "def tax():\n    return 1\n"
    before = {"old.py": code, "a.py": "from old import tax"}
    assert list_finding_locations(
        find_dead_imports(tmp_path, before, {"old.py": f'"""\n{code}"""\n'})
    ) == [("error", "a.py", 1)]
