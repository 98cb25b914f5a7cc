"""Specs refer to code by name, so the type checker cannot check those references."""

from pkgutil import resolve_name

import pytest

from scaffold.agents.registry import AGENTS, RUNNABLE_AGENT_NAMES
from scaffold.agents.transcript import TranscriptFormat, load_transcript_formats


@pytest.mark.parametrize("agent", RUNNABLE_AGENT_NAMES)
def test_adapter_factory_creates_the_agents_adapter(agent):
    spec = AGENTS[agent]
    assert resolve_name(spec.adapter_factory)(spec, "").name == agent


def test_transcript_format_names_resolve():
    assert set(map(type, load_transcript_formats())) == {TranscriptFormat}
