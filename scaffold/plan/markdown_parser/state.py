"""The state shared by the passes of the markdown parser."""

from collections import defaultdict

from scaffold.plan.markdown_parser.steps.project_index import ProjectFileIndex
from scaffold.plan.markdown_parser.structure.outline import OutlineNode
from scaffold.plan.markdown_parser.structure.phases import PhaseSection
from scaffold.plan.markdown_parser.structure.preprocess import PreprocessedSource
from scaffold.plan.models import Plan, PlanGate, PlanPhase, Unplaced


class ParserState:
    def __init__(
        self,
        source: PreprocessedSource,
        root: OutlineNode,
        sections: list[PhaseSection],
        project: ProjectFileIndex,
    ):
        self.source, self.root, self.sections, self.project = source, root, sections, project
        self.phases = [PlanPhase(title=section.title) for section in sections]
        self.plan = Plan(title="", phases=self.phases)
        self.nodes = list(root.iter_subtree())
        self.nodes_by_phase = [
            [node for top_node in section.nodes for node in top_node.iter_subtree()]
            for section in sections
        ]
        self.phase_by_node = {
            node: index for index, nodes in enumerate(self.nodes_by_phase) for node in nodes
        }
        self.first_phase_line = min((node.line for node in self.phase_by_node), default=0)
        # The manual gates made from each node's requests to a running service.
        self.request_gates: defaultdict[OutlineNode, list[PlanGate]] = defaultdict(list)
        self.unchanged_paths: set[str] = set()  # The plan says that these need no change.
        # Fully captured by a step, a gate or a plan field.
        self.consumed_nodes: set[OutlineNode] = set()
        # The source of a step, a gate or an unplaced item.
        self.handled_nodes: set[OutlineNode] = set()

    def get_source_line(self, node: OutlineNode, offset: int = 0) -> int:
        line_numbers = self.source.line_numbers
        return line_numbers[min(node.line + offset, len(line_numbers)) - 1]

    def get_gate_list(self, node: OutlineNode) -> list[PlanGate]:
        index = self.phase_by_node.get(node)
        return self.plan.final_gates if index is None else self.phases[index].gates

    def add_unplaced(self, node: OutlineNode, text: str, reason: str, offset: int = 0) -> None:
        line = self.get_source_line(node, offset)
        self.plan.unplaced.append(Unplaced(text=text, reason=reason, line=line))

    def reject_node(self, node: OutlineNode, text: str, reason: str, offset: int = 0) -> None:
        self.add_unplaced(node, text, reason, offset)
        self.handled_nodes.add(node)
