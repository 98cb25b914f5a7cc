from hypothesis import given
from hypothesis import strategies as st

from tests.verify.rules.incomplete_work.support import run_incomplete_work_rules
from tests.verify.rules.incomplete_work.test_code import INCOMPLETE_SOURCES
from tests.verify.rules.weakened_checks.support import check_undeclared_changes
from tests.verify.rules.weakened_checks.test_configuration import NARROWING_EDITS, SOURCES
from tests.verify.rules.weakened_checks.test_existing_tests import TEST_FILES
from tests.verify.rules.weakened_checks.test_scripts import GATE_COMMANDS, SCRIPT_FILES
from tests.verify.support import make_verify_context

SAMPLES = [
    *TEST_FILES.items(),
    *((path, SCRIPT_FILES[path]) for path in GATE_COMMANDS),
    *((path, new) for path, _, new in NARROWING_EDITS if new),
    *(file for files in INCOMPLETE_SOURCES.values() for file in files),
]


@given(st.sampled_from(SAMPLES), st.data(), st.binary(max_size=3))
def test_corrupt_file_gives_at_most_one_weakening(tmp_path_factory, sample, data, random_bytes):
    path, content = sample[0], sample[1].encode()
    start, end = sorted(data.draw(st.integers(0, len(content))) for _ in range(2))
    versions = data.draw(st.permutations([content, content[:start] + random_bytes + content[end:]]))
    before, after = SOURCES | {path: versions[0]}, {path: versions[1]}
    root = tmp_path_factory.mktemp("damaged")
    findings = check_undeclared_changes(root, before, after, gate=GATE_COMMANDS.get(path))
    assert [finding.path for finding in findings] in ([], [path])
    assert {
        finding.path
        for finding in run_incomplete_work_rules(make_verify_context(root, before, after))
    } <= {path}
