"""Semantic recall with the real model, which `make model` downloads."""

import shutil
import sys
from pathlib import Path

import pytest

from scaffold.memory.recall.search import search_memory
from tests.support import SCAFFOLD_EXECUTABLE

MODEL_CACHE = Path(__file__).parents[3] / ".models"
NOTES = {
    "sessions/hobby.md": "\n\nJohn practises taekwondo and kickboxing twice a week.\n",
    "sessions/money.md": "Invoices store their totals as integer cents.\n",
    "sessions/hosting.md": "The servers run in a data centre in Ireland.\n",
}


@pytest.fixture
def archive(plain_project, monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    for path, text in NOTES.items():
        plain_project.write_file(path, text)
    return plain_project


@pytest.fixture
def indexed_archive(archive, monkeypatch):
    if not any(MODEL_CACHE.glob("**/*.onnx")):
        pytest.skip("Run `make model` to download the embedding model.")
    monkeypatch.setenv("HF_HUB_CACHE", str(MODEL_CACHE))
    assert archive.run_json("recall", "--index")["embedded"] == 3
    return archive


def search_by_meaning(archive, query, **options):
    return search_memory(archive.root, query, allow_semantic=True, **options)


def list_imports(archive, query):
    command = (sys.executable, "-X", "importtime", SCAFFOLD_EXECUTABLE, "recall", query)
    return archive.run_command(*command).stderr


def test_paraphrase_is_found_and_labelled(indexed_archive, home):
    output = indexed_archive.run_scaffold("recall", "who does martial arts").stdout
    assert output.startswith("Approximate")
    assert output.split("\n\n")[1].startswith("sessions/hobby.md:3\n")
    assert not list(home.rglob("*onnxruntime*")), "ONNX Runtime stored a telemetry device id"
    assert search_memory(indexed_archive.root, "who does martial arts").results == []
    assert search_by_meaning(indexed_archive, "photosynthesis").results == []
    assert not search_by_meaning(indexed_archive, "где деньги").is_approximate


def test_model_is_loaded_only_for_a_weak_match(indexed_archive):
    assert "onnxruntime" not in list_imports(indexed_archive, "integer cents")
    assert "onnxruntime" not in list_imports(indexed_archive, "martial arts yesterday")
    imports = list_imports(indexed_archive, "martial arts")
    assert "onnxruntime" in imports
    assert "huggingface_hub" not in imports


def test_index_follows_changes(indexed_archive, monkeypatch):
    indexed_archive.write_file("sessions/pet.md", "Ada adopted a beagle puppy.\n")
    (indexed_archive.root / "sessions/hobby.md").unlink()
    assert search_by_meaning(indexed_archive, "who owns a dog").results[0].path == "sessions/pet.md"
    assert "taekwondo" not in str(search_by_meaning(indexed_archive, "martial arts").results)
    result = indexed_archive.run_json("recall", "--index")
    assert (result["passages"], result["embedded"]) == (3, 0)

    monkeypatch.setattr("scaffold.memory.recall.semantic._MAX_SPANS_EMBEDDED_PER_QUERY", 1)
    for number in range(3):
        indexed_archive.write_file(f"wiki/{number}.md", "A violin and a cello.\n")
    page = search_by_meaning(indexed_archive, "musical instrument", search_paths=[Path("wiki")])
    assert "lacks 2 of the passages" in page.semantic_warning
    assert {passage.path[:4] for passage in page.results} == {"wiki"}


def test_fact_beside_a_match_is_returned_once(indexed_archive):
    indexed_archive.write_file("memory/decisions.md", "- [2027-06-08] Adopt a beagle\n")
    log = "- Play violin and cello\n- Adopt a beagle\n- Filed in decisions: Adopt a beagle\n"
    indexed_archive.write_file("memory/2027-06-08.md", log)
    results = search_by_meaning(indexed_archive, "musical instrument").results
    assert [p.path for p in results if "beagle" in p.text] == ["memory/decisions.md"]


def test_damaged_index_falls_back_to_keywords(indexed_archive):
    (store_path,) = indexed_archive.root.glob(".scaffold/.local/vectors-*.sqlite")
    store_path.write_bytes(b"not a database" * 100)
    page = search_by_meaning(indexed_archive, "cents or floating point")
    assert [passage.path for passage in page.results] == ["sessions/money.md"]
    assert f"Delete {store_path}" in page.semantic_warning

    shutil.rmtree(indexed_archive.root / ".scaffold")
    assert search_by_meaning(indexed_archive, "cents or floating point").semantic_warning is None


def test_search_without_an_index_loads_no_model(archive):
    assert "onnxruntime" not in list_imports(archive, "martial arts")


def test_failed_download_names_the_model(archive):
    pytest.importorskip("huggingface_hub")
    error_text = archive.run_scaffold("recall", "--index", expected_status=2).stderr
    assert "Could not download Xenova/all-MiniLM-L6-v2" in error_text
    assert archive.run_json("recall", "martial arts")["semantic_warning"] is None


@pytest.mark.parametrize("arguments", [(), ("cents", "--index")])
def test_either_a_query_or_index_is_required(archive, arguments):
    error_text = archive.run_scaffold("recall", *arguments, expected_status=2).stderr
    assert "either a QUERY or --index" in error_text
