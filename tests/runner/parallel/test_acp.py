from tests.agents.support import FakeAcpAgent
from tests.runner.parallel.support import make_file_phase, plan_phases


def test_acp_agent_builds_phases_in_parallel(planned):
    plan_phases(planned, *(make_file_phase(f"{phase}.txt") for phase in (1, 2, 3)))
    turns = {
        f"Start Phase {phase} ": [
            [["run_command", "touch forbidden"]],
            [["write_file", f"{phase}.txt", "done"], ["send_cost", 0.25]],
        ]
        for phase in (1, 2, 3)
    }
    agent = FakeAcpAgent(planned, turns)
    result = planned.run_json("run", "--acp", agent.command, "-j", "3", "--commit")
    assert (result["status"], result["spend"]["dollars"]) == ("verified", 0.75)
    assert not (planned.root / "forbidden").exists()
