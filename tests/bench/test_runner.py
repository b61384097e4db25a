"""The runner measures only what is missing, and judges stored figures as it does new ones."""

import json
import os
import subprocess

import pytest
from gatemint.flow import InputError


def replace(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def test_a_later_call_measures_only_what_is_missing(made_up, capsys):
    assert made_up.run("two") == (0, ["two 0"])
    assert made_up.run("t*", seeds=()) == (0, ["two 1", "three 0", "three 1"])
    capsys.readouterr()
    assert made_up.run("t*", "two", seeds=(0, 1, 1)) == (0, [])
    printed = capsys.readouterr().out
    assert "squares/two, seeds 0 1\n  figures [4.0, 5.0]\n" in printed
    assert printed.endswith("Every target is met.\n")
    assert made_up.run("two", force=True) == (0, ["two 0"])
    assert len(made_up.runner.store.records(*made_up.jobs("two"))) == 1


def test_a_missed_target_fails_again_from_the_store(made_up, capsys):
    for measured in (["large 0"], []):
        assert made_up.run("large") == (1, measured)
        assert capsys.readouterr().out.endswith("Missed:\n  squares/large, seed 0: under 100\n")


@pytest.mark.parametrize(
    ("case", "cause"),
    [("raises", "ValueError: out of numbers"), ("dies", "killed by signal 9"), ("nan", "cannot be stored")],
)
def test_a_failing_case_loses_no_other_and_is_tried_again(made_up, capsys, case, cause):
    assert made_up.run("two", case, "three") == (1, ["two 0", f"{case} 0", "three 0"])
    printed = capsys.readouterr().out
    assert cause in printed and printed.endswith(f"Failed:\n  squares/{case}, seed 0\n")
    assert made_up.run("two", case, "three") == (1, [f"{case} 0"])


def test_an_interrupt_keeps_the_cases_that_ended(made_up, monkeypatch):
    def measure(job):
        if job.case == "three":
            raise KeyboardInterrupt
        return 4.0

    monkeypatch.setattr("runner.running._measure_in_new_process", measure)
    with pytest.raises(KeyboardInterrupt):
        made_up.run("two", "three")
    assert list(made_up.runner.stored(made_up.jobs("two", "three"))) == made_up.jobs("two")


def test_a_write_that_fails_leaves_the_old_figures_whole(made_up, monkeypatch, tmp_path):
    def fail(descriptor):
        raise OSError("the disk is full")

    made_up.run("two")
    before = {path: path.read_bytes() for path in (tmp_path / "store/squares/two/seed-0").iterdir()}
    monkeypatch.setattr(os, "fsync", fail)
    assert made_up.run("two", force=True) == (1, ["two 0"])
    assert {path: path.read_bytes() for path in (tmp_path / "store/squares/two/seed-0").iterdir()} == before


def test_a_store_that_cannot_be_written_is_refused_before_any_work(made_up, tmp_path):
    (tmp_path / "store").write_text("a file")
    with pytest.raises(InputError, match="cannot store figures in"):
        made_up.run("two")
    assert not (tmp_path / "calls").read_text()


def test_a_damaged_record_is_measured_again(made_up, tmp_path):
    made_up.run("two")
    (record,) = (tmp_path / "store").rglob("*.json")
    record.write_bytes(record.read_bytes()[:40])
    assert made_up.run("two") == (0, ["two 0"])


@pytest.mark.parametrize(
    ("file", "old", "new", "what"),
    [
        ("product/core.py", "42", "43", "source code"),
        ("product/core.py", "42", "(", "source code"),
        ("product/resources/core.v.j2", "core", "other", "source code"),
        ("made_up/squares.py", "+ seed", "- seed", "benchmark code"),
        ("made_up/helper.py", "**2", "**3", "benchmark code"),
    ],
)
def test_an_edit_to_the_code_makes_figures_stale_until_it_is_undone(
    made_up, tmp_path, capsys, file, old, new, what
):
    made_up.run("two")
    before = (tmp_path / file).read_text()
    replace(tmp_path / file, old, new)
    made_up.runner.list_jobs(made_up.jobs("two"))
    assert f"squares/two, seed 0  stale (other {what}): " in capsys.readouterr().out
    assert made_up.run("two") == (0, ["two 0"])
    (tmp_path / file).write_text(before)
    assert made_up.run("two") == (0, [])


def test_docs_comments_and_other_benchmarks_keep_the_figures(made_up, tmp_path):
    made_up.run("two")
    replace(tmp_path / "product/core.py", "Returns it.", "Returns the answer.")
    replace(tmp_path / "product/core.py", "return 42", "# A comment.\n    return (42)")
    replace(tmp_path / "made_up/other.py", "1", "2")
    for name in ("README.md", "product/.core.py.swp", "product/resources/core.v.j2~"):
        (tmp_path / name).write_text("new")
    assert made_up.run("two") == (0, [])


@pytest.mark.parametrize("probe", ["processor", "instruction_set", "_version"])
def test_another_processor_or_library_makes_figures_stale(made_up, monkeypatch, probe):
    made_up.run("two")
    monkeypatch.setattr(f"runner.conditions.{probe}", lambda *need: "another")
    assert made_up.run("two") == (0, ["two 0"])


def test_a_record_names_its_commit_but_outlasts_it(made_up, tmp_path, capsys):
    def git(*words):
        command = ["git", "-c", "user.name=A", "-c", "user.email=a@example.com", *words]
        return subprocess.run(
            command, cwd=tmp_path, check=True, capture_output=True, text=True
        ).stdout.strip()

    git("init")
    git("commit", "--allow-empty", "-m", "First")
    commit = git("rev-parse", "--short", "HEAD")
    made_up.run("two")
    git("commit", "--allow-empty", "-m", "Second")
    assert made_up.run("two") == (0, [])
    (path,) = (tmp_path / "store").rglob("*.json")
    record = json.loads(path.read_text())
    assert (record["figures"], record["commit"]) == (4, commit)
    capsys.readouterr()
    made_up.runner.list_jobs(made_up.jobs("two", seeds=()))
    stored, missing = capsys.readouterr().out.splitlines()
    assert "seed 0  stored: " in stored
    assert stored.endswith(f"at {commit}, on {record['conditions']['processor']}")
    assert missing == "squares/two, seed 1  missing"


def test_figures_are_not_stored_if_the_code_changes_under_them(made_up, capsys):
    assert made_up.run("two", "edits")[0] == 1
    printed = capsys.readouterr().out
    assert "FAILED, since the source code changed while it ran" in printed
    assert "Made stale by a change during this run: squares/two." in printed
    assert not made_up.runner.store.records(*made_up.jobs("edits"))


def test_what_is_missing_is_named_first_and_the_rest_still_runs(made_up, capsys):
    assert made_up.run("two", "peer", "data") == (2, ["two 0"])
    peer, data, *_, last = capsys.readouterr().out.splitlines()
    assert peer == "Skipping squares/peer: no-such-peer is not installed: run `pip install -e '.[bench]'`."
    assert data.startswith("Skipping squares/data: GATEMINT_DATA is not set: set it to")
    assert last == "Skipped: squares/peer, squares/data."
    assert made_up.run("large", "peer")[0] == 1


def test_other_data_makes_figures_stale_but_absent_data_does_not(made_up, tmp_path, monkeypatch, capsys):
    table = tmp_path / "data/tables/numbers.csv"
    monkeypatch.setenv("GATEMINT_DATA", str(tmp_path / "data"))
    assert made_up.run("data") == (2, [])
    assert f"{table} is missing" in capsys.readouterr().out
    table.parent.mkdir(parents=True)
    for content in ("1", "2"):
        table.write_text(content)
        assert made_up.run("data") == (0, ["data 0"])
    table.unlink()
    assert made_up.run("data") == (0, [])


def test_a_program_must_be_on_the_path_and_new_enough(bench_path, tmp_path, monkeypatch):
    from runner.needs import Program

    need, program = Program("simulator", "get simulator", least="5.048"), tmp_path / "simulator"
    monkeypatch.setenv("PATH", str(tmp_path))
    assert need.problem() == "simulator 5.048 or later is not on PATH: run `get simulator`"
    too_old = "simulator 5.048 or later must be first on PATH, but 5.006 is: run `get simulator`"
    for version, problem in (("5.006", too_old), ("5.048", None), ("10.002", None)):
        program.write_text(f"#!/bin/sh\necho Simulator {version} 2023-01-22\n")
        program.chmod(0o755)
        assert need.problem() == problem


def test_an_unknown_name_lists_the_choices(made_up):
    from runner.running import select

    with pytest.raises(InputError, match=r"matches 'cubes': choose from squares$"):
        select([made_up.benchmark], ["cubes"])
    with pytest.raises(InputError, match="matches 'squares/six': choose from squares/two, squares/three"):
        made_up.jobs("six")
