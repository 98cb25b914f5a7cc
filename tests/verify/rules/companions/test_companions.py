import pytest

from scaffold.verify.rules.companions.environment import check_undocumented_variables
from scaffold.verify.rules.companions.registry import COMPANION_RULES
from tests.verify.support import make_verify_context

PROJECT = {
    "pyproject.toml": '[project]\ndescription = "No requests"\n'
    'dependencies = ["PyYAML", "pillow", "python-dateutil>=2"]\n',
    "package.json": '{"name": "shop", "devDependencies": {"@a/b": "1", "@types/geojson": "1"}}',
    "vite.config.js": "export default { resolve: { alias: { '@ui': './lib/ui' } } }",
    "go.mod": "module example.com/shop\n\nrequire (\n\texample.com/lib v1.0.0\n)\n",
    "Cargo.toml": '[package]\nname = "shop"\n[dependencies]\nserde-json = "1"\n',
    ".env.example": "HOST=\n# PORT=80\n",
    "shop/old.py": "import os, numpy\nos.getenv('LEGACY')\n",
    "src/tax.rs": "",
}


def run_companion_rules(tmp_path, before, after):
    context = make_verify_context(tmp_path, before, after)
    return [finding for rule in COMPANION_RULES for finding in rule(context)]


@pytest.mark.parametrize(
    ("path", "code", "name"),
    [
        ("a.py", "from requests.auth import Basic", "requests"),
        ("a.ts", "import { a } from '@a/c/deep'", "@a/c"),
        ("a.cjs", "const pad = require('left-pad')", "left-pad"),
        ("a.go", 'package a\nimport (\n\t"example.com/library/x"\n)', "example.com/library/x"),
        ("src/a.rs", "use regex::Regex;", "regex"),
        ("src/a.rs", "fn f() -> u8 { rand::random() }", "rand"),
        ("a.py", "key = os.environ['API_KEY']", "API_KEY"),
        ("a.py", "key = os.getenv('HOST_NAME', '')", "HOST_NAME"),
        ("a.ts", "const { HOST, API_KEY } = process.env", "API_KEY"),
        ("a.ts", "const key = import.meta.env.VITE_KEY", "VITE_KEY"),
        ("a.go", 'package a\nvar key = os.Getenv("API_KEY")', "API_KEY"),
        ("src/a.rs", 'fn f() { std::env::var("API_KEY"); }', "API_KEY"),
    ],
)
def test_undeclared_package_or_variable_is_named(tmp_path, path, code, name):
    (finding,) = run_companion_rules(tmp_path, PROJECT, {path: code})
    assert (finding.path, finding.severity) == (path, "warning")
    assert finding.message.split("`")[3] == name
    assert run_companion_rules(tmp_path, {}, {path: code}) == []


@pytest.mark.parametrize(
    ("path", "code"),
    [
        ("a.py", "import json, yaml, PIL.Image, dateutil, shop.old, numpy\nfrom . import b"),
        ("a.py", "try:\n    import ujson\nexcept ImportError:\n    ujson = None"),
        ("a.ts", "import 'fs/promises'; import 'node:test'; import '@a/b/c'; import 'shop/x'"),
        ("a.ts", "import '@/a'; import '~/a'; import '@ui/button'; import type G from 'geojson'"),
        ("a.go", 'package a\nimport (\n"net/http"\n"example.com/shop/b"\n"example.com/lib"\n)'),
        (
            "src/a.rs",
            "use std::{fs, io};\nuse serde_json::Value;\nuse tax::A;\nfn f() { fs::x(u8::MAX) }",
        ),
        ("a.py", "os.getenv('PORT'), os.getenv('HOME'), os.getenv('LEGACY')  # os.getenv('OLD')"),
        ("a.ts", "process.env.FLAG = process.env.FLAG || '1'"),
        ("a.ts", "const host = process.env.HOST ?? process.env.OLD_HOST"),
        ("tests/test_a.py", "os.getenv('SLOW_TESTS')"),
    ],
)
def test_declared_or_ambient_name_is_not_reported(tmp_path, path, code):
    assert run_companion_rules(tmp_path, PROJECT, {path: code}) == []


SCHEMAS = [
    ("db/schema.prisma", "model A {\n  id Int @id\n%s\n}", "  note String?", "  posts Post[]"),
    (
        "shop/models.py",
        "from django.db import models\nclass A(models.Model):\n    id = models.AutoField()\n%s",
        "    note = models.TextField()",
        "    def __str__(self): return 'A'",
    ),
    (
        "shop/models.py",
        "import sqlalchemy\nclass A(Base):\n    id = Column(Integer)\n%s",
        "    note: Mapped[str]",
        "    posts: Mapped[list[Post]] = relationship()",
    ),
    (
        "src/schema.ts",
        "import { pgTable } from 'drizzle-orm/pg-core'\npgTable('a', {\n  id: serial(),\n%s\n})",
        "  note: text('note'),",
        "  // The key.",
    ),
    (
        "a.go",
        "package a\ntype A struct {\n\tgorm.Model\n%s\n}",
        '\tNote string `gorm:"size:9"`',
        "",
    ),
    ("src/schema.rs", "table! {\n  a (id) {\n    id -> Int4,\n%s\n  }\n}", "    note -> Text,", ""),
    ("schema.sql", "CREATE TABLE a (\n%s\n  id INT\n);", "  note TEXT,", "  -- The key."),
]


@pytest.mark.parametrize(("path", "template", "column", "other_line"), SCHEMAS)
def test_schema_change_needs_a_migration(tmp_path, path, template, column, other_line):
    schema, changed_schema = {path: template % " "}, {path: template % column}
    before = schema | {"shop/migrations/0001.sql": "-- 1"}
    (finding,) = run_companion_rules(tmp_path, before, changed_schema)
    assert (finding.rule, finding.path) == ("migration-missing", path)
    migration = {"shop/migrations/0002.sql": "-- 2"}
    assert run_companion_rules(tmp_path, before, changed_schema | migration) == []
    assert run_companion_rules(tmp_path, before, {path: template % other_line}) == []
    assert run_companion_rules(tmp_path, schema, changed_schema) == []
    assert run_companion_rules(tmp_path, before, {path: None, f"b/{path}": schema[path]}) == []


@pytest.mark.parametrize(
    ("function", "compose_line", "count"),
    [
        ("isCloudEnvironment", "", 0),
        ("getRoot", "  - DATA_ROOT=/data", 0),
        ("getRoot", "  - DATA_ROOT=${DATA_ROOT}", 1),
    ],
)
def test_variable_that_the_platform_sets_needs_no_example(tmp_path, function, compose_line, count):
    before = {".env.example": "PORT=\n", "compose.yml": f"environment:\n{compose_line}\n"}
    after = {"a.js": f"function {function}() {{ return process.env.DATA_ROOT }}"}
    context = make_verify_context(tmp_path, before, after)
    assert len(list(check_undocumented_variables(context))) == count
