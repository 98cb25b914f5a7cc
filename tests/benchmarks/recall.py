"""Benchmark `recall`. Run from the repository root:

    python -m tests.benchmarks.recall speed [DOCS...]
    python -m tests.benchmarks.recall quality LOCOMO_JSON
    python -m tests.benchmarks.recall notes QUESTIONS_JSON CHECKOUTS_DIRECTORY

QUESTIONS_JSON is a list of objects with `repo` (owner/name), `directory`, `question`, `answer_path`
and `style`. Each repository is checked out at CHECKOUTS_DIRECTORY/owner+name. `notes` scores the
keyword search, then downloads the model, indexes each checkout and scores the semantic search.

LoCoMo is by Maharana et al. (snap-research/LoCoMo, CC BY-NC 4.0), and is not included here.
"""

import json
import os
import random
import re
import statistics
import subprocess
import sys
import tempfile
import time
from datetime import date, datetime, timedelta
from itertools import accumulate
from pathlib import Path

from scaffold.memory.recall.english import STOP_WORDS
from scaffold.memory.recall.search import search_memory
from scaffold.memory.recall.semantic_indexer import build_semantic_index
from tests.support import SCAFFOLD_EXECUTABLE, Project

RUNS = 21
LESSONS_SCRIPT = """
import pathlib, time
from scaffold.memory.recall.lessons import find_relevant_lessons
start = time.process_time()
find_relevant_lessons(pathlib.Path.cwd(), f"{purpose} {{time.time_ns()}}")
print(time.process_time() - start)
"""


def write_session(project, day, name, turns):
    text = "\n===\n\n".join(f"**{speaker}:**\n\n{message}\n" for speaker, message in turns)
    project.write_file(f"sessions/{day:%Y/%m-%B/%d-%a}_{name}.md", text)


def write_archive(project, document_count):
    """Write Zipf-distributed 600-word sessions and 200 lessons.

    Return the words, most common first.
    """
    rng = random.Random(1)
    synthetic_words = ["".join(rng.choices("aeioubdklmnprst", k=7)) for _ in range(30_000)]
    words = sorted(STOP_WORDS) + synthetic_words
    weights = list(accumulate(1 / rank for rank in range(1, len(words) + 1)))

    def generate_sentence(length):
        return " ".join(rng.choices(words, cum_weights=weights, k=length)).capitalize() + "."

    for number in range(document_count):
        day = date(2021, 1, 1) + timedelta(number * 2000 // document_count)
        turns = [(speaker, generate_sentence(30)) for speaker in ("User", "Agent") * 10]
        write_session(project, day, f"talk-{number}", turns)
    lessons = (f"- [2026-01-01] {generate_sentence(20)}\n" for _ in range(200))
    project.write_file("memory/lessons.md", "".join(lessons))
    return synthetic_words


def time_command(project, *command):
    start = time.perf_counter()
    subprocess.run(command, cwd=project.root, stdout=subprocess.DEVNULL, check=True)
    return time.perf_counter() - start


def report_recall_time(project, name, *arguments, before=lambda: None):
    """Alternate an empty interpreter start with the command, so that both see the same load."""
    startup_times, recall_times = [], []
    for _ in range(RUNS):
        before()
        startup_times.append(time_command(project, sys.executable, "-c", "pass"))
        recall_times.append(time_command(project, SCAFFOLD_EXECUTABLE, "recall", *arguments))
    startup_seconds = statistics.median(startup_times)
    median_seconds = statistics.median(recall_times)
    print(
        f"  {name}: {median_seconds * 1000:.0f} ms, {median_seconds / startup_seconds:.1f} starts "
        f"of {startup_seconds * 1000:.1f} ms"
    )


def benchmark_speed(project, document_count):
    words = write_archive(project, document_count)
    question = f"why did the agent {words[0]} a {words[40]} for {words[900]}"
    before = os.times()
    index_seconds = time_command(project, SCAFFOLD_EXECUTABLE, "recall", question)
    cpu_seconds = sum(os.times()[2:4]) - sum(before[2:4])
    size = sum(path.stat().st_size for path in project.root.glob(".scaffold/.local/recall/*"))
    print(
        f"{document_count:,} docs\n  first index: {index_seconds:.1f} s ({cpu_seconds:.1f} s "
        f"of CPU), {size / 1e6:.0f} MB"
    )
    report_recall_time(project, "question", question)
    report_recall_time(project, "with a date", f"{question} in June 2023")
    report_recall_time(
        project, "after an edit", question, before=lambda: project.write_file("sessions/x.md", "x")
    )
    report_recall_time(project, "with --in", question, "--in", "sessions")
    script = LESSONS_SCRIPT.format(
        purpose=f"{words[9]} src/{words[70]}.py tests/test_{words[70]}.py"
    )
    times = [float(project.run_command(sys.executable, "-c", script).stdout) for _ in range(RUNS)]
    print(f"  lessons for a phase: {statistics.median(times) * 1000:.1f} ms of CPU")


def iter_evidence_ranks(project, sample):
    """Yield, for each question, the rank of the first evidence session in the results."""
    conversation = sample["conversation"]
    for key, turns in conversation.items():
        if number := re.fullmatch(r"session_(\d+)", key):
            day = datetime.strptime(conversation[f"{key}_date_time"], "%I:%M %p on %d %B, %Y")
            messages = [(t["speaker"], f"{t['text']} {t.get('blip_caption', '')}") for t in turns]
            write_session(project, day, f"talk-{number[1]}", messages)
    for question in sample["qa"]:
        if question["category"] <= 4 and question["evidence"]:
            numbers = re.findall(r"D:?(\d+):", " ".join(question["evidence"]))
            expected_suffixes = tuple(f"_talk-{number}.md" for number in numbers)
            docs = dict.fromkeys(
                result.path for result in search_memory(project.root, question["question"]).results
            )
            yield next(
                (n for n, path in enumerate(docs, 1) if path.endswith(expected_suffixes)),
                sys.maxsize,
            )


def benchmark_quality(temp_directory, source):
    for number, sample in enumerate(json.loads(source.read_text()), 1):
        ranks = list(iter_evidence_ranks(Project(temp_directory / str(number), git=False), sample))
        top_1_count, top_5_count = (sum(rank <= max_rank for rank in ranks) for max_rank in (1, 5))
        print(
            f"conversation {number}: {len(ranks)} questions, {top_1_count} "
            f"first, {top_5_count} in five"
        )


def find_answer_rank(checkouts_directory, question, allow_semantic):
    root = checkouts_directory / question["repo"].replace("/", "+")
    search_paths = [Path(question["directory"])]
    page = search_memory(
        root, question["question"], search_paths=search_paths, allow_semantic=allow_semantic
    )
    paths = list(dict.fromkeys(result.path for result in page.results))
    answer_path = question["answer_path"]
    return paths.index(answer_path) + 1 if answer_path in paths else sys.maxsize


def report_note_ranks(checkouts_directory, questions, allow_semantic):
    for style in sorted({question["style"] for question in questions}):
        ranks = [
            find_answer_rank(checkouts_directory, question, allow_semantic)
            for question in questions
            if question["style"] == style
        ]
        top_1_count, top_5_count = (sum(rank <= max_rank for rank in ranks) for max_rank in (1, 5))
        print(f"  {style}: {len(ranks)} questions, {top_1_count} first, {top_5_count} in five")


def benchmark_notes(source, checkouts_directory):
    questions = json.loads(source.read_text())
    print("keywords")
    report_note_ranks(checkouts_directory, questions, allow_semantic=False)
    print("semantic")
    for repo, directory in sorted({(item["repo"], item["directory"]) for item in questions}):
        start = time.process_time()
        result = build_semantic_index(
            checkouts_directory / repo.replace("/", "+"), [Path(directory)]
        )
        cpu_seconds = time.process_time() - start
        print(f"  {repo}: embedded {result.embedded_count} passages in {cpu_seconds:.1f} s of CPU")
    report_note_ranks(checkouts_directory, questions, allow_semantic=True)


def main(temp_directory, arguments):
    # An installed tool has its bytecode.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    os.environ["PYTHONPYCACHEPREFIX"] = str(temp_directory / "bytecode")
    match arguments:
        case ["speed", *sizes]:
            for docs in map(int, sizes or (50, 5_000, 50_000)):
                benchmark_speed(Project(temp_directory / str(docs)), docs)
        case ["quality", source]:
            benchmark_quality(temp_directory, Path(source))
        case ["notes", source, checkouts_directory]:
            benchmark_notes(Path(source), Path(checkouts_directory).resolve())
        case _:
            sys.exit(__doc__)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as directory:
        main(Path(directory).resolve(), sys.argv[1:])
