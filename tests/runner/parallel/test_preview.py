"""What a parallel run prints before it starts."""

import pytest

from tests.runner.parallel.support import make_file_phase, plan_phases, write_parallel_agent


@pytest.mark.parametrize(("depends_on", "is_warned"), [(None, True), ([], False)])
def test_run_warns_if_no_phase_states_its_dependencies(planned, depends_on, is_warned):
    plan_phases(
        planned,
        make_file_phase("a") | {"depends_on": None},
        make_file_phase("b") | {"depends_on": depends_on},
    )
    agent = write_parallel_agent(planned, "echo done >a", "echo done >b")
    completed = planned.run_scaffold("run", "-j", "2", "--commit", "--command", agent)
    assert ("-j runs one at a time" in completed.stderr) == is_warned
