import pytest

from tests.verify.rules.dead_code.support import list_finding_locations, run_dead_code_rules

ORIGINAL_MODULE = {
    "src/old.ts": "export const tax = 1\nexport type Rate = number\nexport default 2\n"
}
MODULE_REMOVED = {"src/old.ts": None}
EXPORTS_REMOVED = {"src/old.ts": "export const other = 1\n"}


def find_dead_imports(tmp_path, before, after, **options):
    return run_dead_code_rules(tmp_path, before, after, "dead-import", "dead-name", **options)


@pytest.mark.parametrize(
    ("path", "code"),
    [
        ("src/a.ts", "import { tax, type Rate } from './old'"),
        ("src/a.ts", "import './old.js'"),
        ("src/a.ts", "import type { Rate } from '../src/old.ts'"),
        ("src/a.ts", "export * from './old'"),
        ("src/a.ts", "export * as old from './old'"),
        ("src/a.ts", "import old = require('./old')"),
        ("src/a.ts", "let rate: import('./old').Rate"),
        ("src/a.tsx", "const Old = lazy(() => import(/* chunk */ `./old`))"),
        ("src/a.ts", "const old = await import('./old')"),
        ("src/a.cjs", "const { tax } = require('./old')"),
        ("src/a.test.ts", "vi.mock('./old', () => ({}))"),
        ("src/a.js", "import text from './old?raw'"),
        (
            "src/A.vue",
            "<template/>\n<script setup lang='ts'>\nimport { tax } from './old'</script>",
        ),
    ],
)
def test_import_of_removed_module_is_error(tmp_path, path, code):
    (finding,) = find_dead_imports(tmp_path, ORIGINAL_MODULE | {path: code}, MODULE_REMOVED)
    assert list_finding_locations([finding]) == [("error", path, code.count("\n") + 1)]
    assert "`src/old.ts`" in finding.message


@pytest.mark.parametrize(
    ("settings", "specifier"),
    [
        ({"tsconfig.json": '{"compilerOptions": {/* a */ "baseUrl": "src",},} // b'}, "old"),
        ({"jsconfig.json": '{"compilerOptions": {"paths": {"#/*": ["./src/*"]}}}'}, "#/old"),
        (
            {
                "web/tsconfig.json": '{"extends": ["../conf/base"]}',
                "conf/base.json": '{"compilerOptions": {"paths": {"money": ["../src/old.ts"]}}}',
            },
            "money",
        ),
        ({"package.json": '{"imports": {"#m": {"node": "./src/old.js"}}}'}, "#m"),
        ({"package.json": '{"name": "@a/b", "exports": {"./*": "./src/*.ts"}}'}, "@a/b/old"),
        ({}, "@/old"),
    ],
)
def test_aliases_and_workspace_packages_are_resolved(tmp_path, settings, specifier):
    before = ORIGINAL_MODULE | settings | {"web/a.ts": f"import '{specifier}'"}
    assert list_finding_locations(find_dead_imports(tmp_path, before, MODULE_REMOVED)) == [
        ("error", "web/a.ts", 1)
    ]


@pytest.mark.parametrize("specifier", [".", "./", "../lib", "./index.js"])
def test_directory_specifier_resolves_to_index_file(tmp_path, specifier):
    before = {"lib/index.ts": "", "lib/a.ts": f"import '{specifier}'"}
    assert list_finding_locations(find_dead_imports(tmp_path, before, {"lib/index.ts": None})) == [
        ("error", "lib/a.ts", 1)
    ]


@pytest.mark.parametrize(
    ("code", "name"),
    [
        ("import { tax as vat } from './old'", "tax"),
        ("import old from './old'", "default"),
        ("export type { Rate } from './old'", "Rate"),
        ("import * as old from './old'\nlet a: old.Rate", "Rate"),
        ("const old = require('./old')\nold.tax", "tax"),
        ("require('./old').tax", "tax"),
        ("const { tax: vat } = await import('./old')", "tax"),
        ("import { tax } from '.'", "tax"),
        ("import { tax } from 'money'", "tax"),
    ],
)
def test_use_of_removed_export_is_error(tmp_path, code, name):
    manifest = '{"name": "money", "main": "dist/index.js"}'
    other_files = {"src/index.ts": "export * from './old'", "package.json": manifest}
    (finding,) = find_dead_imports(
        tmp_path, ORIGINAL_MODULE | other_files | {"src/a.ts": code}, EXPORTS_REMOVED
    )
    assert (finding.rule, finding.severity, finding.path) == ("dead-name", "error", "src/a.ts")
    assert f"`{name}`" in finding.message


@pytest.mark.parametrize(
    "code",
    [
        "export { vat as tax } from './new'",
        "export * from './new'",
        "export * from 'elsewhere'",
        "export const { a: [tax] } = rates, b = 1",
        "export declare function tax(): void",
        "export abstract class tax {}",
        "export namespace tax {}",
        "export enum tax {}",
        "export = rates",
        "exports.tax = 1",
        "module.exports = { tax() {} }",
        "module.exports = { ...rates }",
        "Object.assign(exports, rates)",
    ],
)
def test_name_that_is_still_exported_is_not_reported(tmp_path, code):
    after = {"src/old.ts": code, "src/new.ts": "export let tax, vat"}
    assert (
        find_dead_imports(
            tmp_path, ORIGINAL_MODULE | {"src/a.ts": "import { tax } from './old'"}, after
        )
        == []
    )


def test_removed_commonjs_export_is_reported(tmp_path):
    before = {"m.js": "module.exports = { a, b: 1 }", "use.js": "const { a, b } = require('./m')"}
    (finding,) = find_dead_imports(tmp_path, before, {"m.js": "module.exports = { a }"})
    assert "`b`" in finding.message


@pytest.mark.parametrize(
    "code",
    [
        "try { require('./old') } catch {}",
        "// @ts-expect-error\nimport { tax } from './old'",
        "jest.mock('./old', () => 1, { virtual: true })",
        "// import './old'\nconst text = `import './old'`",
        "import './missing-all-along'\nimport 'old'",
    ],
)
def test_optional_or_unrelated_reference_is_not_reported(tmp_path, code):
    assert find_dead_imports(tmp_path, ORIGINAL_MODULE | {"src/a.ts": code}, MODULE_REMOVED) == []


@pytest.mark.parametrize("new_path", ["src/old.tsx", "src/old/index.ts"])
def test_moved_module_with_same_specifier_is_not_reported(tmp_path, new_path):
    before = ORIGINAL_MODULE | {"src/a.ts": "import { tax } from './old'"}
    assert (
        find_dead_imports(
            tmp_path, before, MODULE_REMOVED | {new_path: ORIGINAL_MODULE["src/old.ts"]}
        )
        == []
    )


def test_workspace_package_replaced_by_dependency_is_not_reported(tmp_path):
    package = {"m/package.json": '{"name": "m"}', "m/index.js": ""}
    after = dict.fromkeys(package) | {"package.json": '{"dependencies": {"m": "^1"}}'}
    assert find_dead_imports(tmp_path, package | {"a.js": "import 'm'"}, after) == []


def test_import_of_removed_stylesheet_is_error(tmp_path):
    before = {"a.css": "", "a.js": "import './a.css'"}
    assert list_finding_locations(find_dead_imports(tmp_path, before, {"a.css": None})) == [
        ("error", "a.js", 1)
    ]


def test_import_of_newly_ignored_module_is_warning(project):
    before = ORIGINAL_MODULE | {"src/a.ts": "import './old'"}
    findings = find_dead_imports(
        project.root, before, MODULE_REMOVED | {".gitignore": "/src/old.ts"}
    )
    assert list_finding_locations(findings) == [("warning", "src/a.ts", 1)]


@pytest.mark.parametrize(
    ("code", "expected_count"),
    [
        ("type T = import('./old').tax", 1),
        ("run((await import('./old')).tax)", 1),
        ("import('./old').then(run)", 0),
    ],
)
def test_member_of_dynamic_import_is_checked(tmp_path, code, expected_count):
    assert (
        len(
            find_dead_imports(
                tmp_path, ORIGINAL_MODULE | {"src/a.ts": code}, {"src/old.ts": "export {}"}
            )
        )
        == expected_count
    )
