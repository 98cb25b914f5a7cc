import pytest

from tests.verify.rules.dead_code.support import run_dead_code_rules

PYTHON_MODULE = "def tax(): ...\n"
JS_MODULE = "export const tax = 1\n"


def list_dead_importers(tmp_path, before, after):
    findings = run_dead_code_rules(tmp_path, before, after, "dead-import", "dead-name")
    return [finding.path for finding in findings]


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("pytest.ini", "[pytest]\npythonpath = . lib\n"),
        ("tox.ini", "[pytest]\npythonpath =\n  lib\n"),
        ("setup.cfg", "[options]\npackage_dir =\n  = lib\n"),
        ("setup.py", "setup(package_dir={'': 'lib'})\n"),
        ("pyproject.toml", '[tool.setuptools]\npackage-dir = {"" = "lib"}\n'),
        ("pyproject.toml", '[tool.setuptools.packages.find]\nwhere = ["lib"]\n'),
    ],
)
def test_configured_import_root_is_searched(tmp_path, path, text):
    before = {"rates.py": PYTHON_MODULE, "app.py": "from rates import tax\n", path: text}
    after = {"rates.py": None, "lib/rates.py": PYTHON_MODULE}
    assert list_dead_importers(tmp_path, before, after) == []


def test_package_mapped_to_another_directory_is_checked(tmp_path):
    before = {
        "pyproject.toml": '[tool.setuptools.package-dir]\nshop = "lib"\n',
        "lib/__init__.py": "",
        "lib/rates.py": PYTHON_MODULE,
        "app.py": "from shop.rates import tax\n",
    }
    assert list_dead_importers(tmp_path, before, {"lib/rates.py": None}) == ["app.py"]


@pytest.mark.parametrize(("name", "expected"), [("tax", ["app.py"]), ("isleap", [])])
def test_removed_module_with_a_standard_library_name(tmp_path, name, expected):
    before = {"calendar.py": f"def {name}(): ...\n", "app.py": f"from calendar import {name}\n"}
    assert list_dead_importers(tmp_path, before, {"calendar.py": None}) == expected


@pytest.mark.parametrize(
    ("added", "expected"), [({}, ["app.py"]), ({"ext.c": "PyInit_rates(void) {}\n"}, [])]
)
def test_stub_is_importable_only_with_an_extension(tmp_path, added, expected):
    before = {"rates.py": PYTHON_MODULE, "rates.pyi": PYTHON_MODULE, "app.py": "import rates\n"}
    assert list_dead_importers(tmp_path, before, {"rates.py": None, **added}) == expected


@pytest.mark.parametrize(("keyword", "expected"), [("import", ["a.ts"]), ("import type", [])])
def test_declaration_file_serves_only_type_imports(tmp_path, keyword, expected):
    before = {"r.js": JS_MODULE, "r.d.ts": JS_MODULE, "a.ts": f"{keyword} {{ tax }} from './r'\n"}
    assert list_dead_importers(tmp_path, before, {"r.js": None}) == expected


@pytest.mark.parametrize(("code", "expected"), [("require('./r')", ["a.js"]), ("import './r'", [])])
def test_require_does_not_append_mjs(tmp_path, code, expected):
    before = {"r.js": JS_MODULE, "a.js": code}
    assert list_dead_importers(tmp_path, before, {"r.js": None, "r.mjs": JS_MODULE}) == expected


def test_config_directory_is_that_of_the_extending_config(tmp_path):
    before = {
        "base.json": '{"compilerOptions": {"paths": {"#/*": ["${configDir}/code/*"]}}}',
        "web/tsconfig.json": '{"extends": "../base.json"}',
        "web/code/r.ts": JS_MODULE,
        "web/a.ts": "import { tax } from '#/r'\n",
    }
    assert list_dead_importers(tmp_path, before, {"web/code/r.ts": None}) == ["web/a.ts"]
