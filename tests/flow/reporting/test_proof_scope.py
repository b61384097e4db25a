"""Every account of a proof behind a front end says that only the classifier is proved."""

import json
import re
import shutil

import msgspec
import pytest
from gatemint import flow
from gatemint.flow.cli import display
from gatemint.flow.store.contents import Run, record_name
from gatemint.hdl.export import verilog
from support.cases import slow
from support.flow_tools import gatemint, needs, read_json
from support.folders import write_images, write_recordings
from support.narrow_sums import mask_sums
from support.pages import opened

KINDS = {"images": (write_images, ()), "recordings": (write_recordings, ("--window", 32))}
# As release 0.2.0 recorded them.
OLD_CLAIM = "no sum of the front end can overflow: each register holds its range over all inputs"
OLD_SIMULATED = "the rest of the front end is not proved: `compare` runs it on files and worst cases"


@pytest.fixture(scope="module", params=[slow("images"), "recordings"])
def proved(request, tmp_path_factory):
    """A run folder for reading only, and what `prove` printed."""
    root, (write, flags) = tmp_path_factory.mktemp(request.param), KINDS[request.param]
    gatemint("train", write(root / "in"), "-o", root / "out", "--hidden", 2, "--epochs", 10, *flags)
    gatemint("quantize", root / "out", "--bits", 5, "--no-strict")
    gatemint("export", root / "out", "--board", "none")
    return root / "out", gatemint("prove", root / "out").out


@pytest.fixture
def folder(proved, tmp_path):
    return shutil.copytree(proved[0], tmp_path / "out")


@pytest.fixture
def old_folder(folder):
    run = Run.open(folder)
    claims, simulated = (*run.proof.claims, OLD_CLAIM), (OLD_SIMULATED, *run.proof.simulated[1:])
    record = msgspec.structs.replace(run.proof, claims=claims, simulated=simulated)
    run.folder.write_document("prove", record_name("prove"), record)
    run.folder.commit()
    return folder


def check_account(text):
    words = " ".join(text.split()).lower()
    assert "the classifier is proved" in words and re.search("the front end is (only )?simulated", words)
    assert "no sum" not in words and "rest of the front end" not in words


def test_prove_and_its_record_claim_the_classifier_alone(proved):
    check_account(proved[1])
    proof = read_json(proved[0])["proof"]
    assert (proof["proved"], proof["scope"], len(proof["claims"])) == (True, "classifier", 4)
    assert all(claim.startswith("in the classifier, ") for claim in proof["claims"])
    assert proof["simulated"][0].startswith("the front end, of which nothing is proved")
    assert read_json(proved[0], "state/prove.json")["claims"] == proof["claims"]


def test_an_old_folders_claim_is_not_repeated(proved, old_folder, capsys):
    check_account(gatemint("report", old_folder).out)
    assert OLD_CLAIM in Run.open(old_folder).proof.claims
    assert read_json(old_folder)["proof"] == read_json(proved[0])["proof"]
    assert "no sum" not in json.dumps(flow.load(old_folder).report)
    check_account((old_folder / "report.html").read_text(encoding="utf-8"))
    check_account(flow.load(old_folder)._repr_html_())
    display.show_proof(Run.open(old_folder))
    check_account(capsys.readouterr().out)


@pytest.mark.acceptance
def test_the_page_fits_what_it_says(browser, old_folder):
    flow.report(old_folder)
    with opened(browser, old_folder) as page:
        check_account(page.inner_text(".verdict"))
        check_account(page.inner_text("#checks"))


@pytest.mark.acceptance
def test_an_edited_classifier_is_no_wider_a_claim(folder):
    with (folder / "core.v").open("a") as file:
        file.write("// a note\n")
    printed = gatemint("prove", folder).out
    check_account(printed)
    assert "as Yosys reads it" in printed
    check_account(flow.load(folder)._repr_html_())


def test_a_core_that_an_earlier_release_worded_otherwise_is_not_an_edit(folder, monkeypatch):
    right = verilog.core_verilog
    monkeypatch.setattr(verilog, "core_verilog", lambda *given: "// a later release\n" + right(*given))
    proof = flow.prove(folder).report["proof"]
    assert (proof["proved"], proof["edited"]) == (True, False)


@needs("g++")
@pytest.mark.acceptance
def test_a_generator_that_masks_its_sums_fails_compare_and_no_proof_speaks_for_them(folder, monkeypatch):
    mask_sums(monkeypatch)
    gatemint("export", folder, "--board", "none")
    check_account(gatemint("prove", folder).out)
    assert "differs from the fixed-point reference" in gatemint("compare", folder, status=1).err
