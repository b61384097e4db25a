import hashlib
import socket
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import numpy as np
import pooch
import pytest
from gatemint.datasets import banknote
from gatemint.train import InputError, TrainOptions, load_banknote, load_sample, train_model
from support.problems import saved

CONTENT = b"1,2,3,4,0\r\n5,6,7,8.5,1"


@pytest.fixture
def table(data_dir):
    return load_banknote()


@pytest.fixture
def site(monkeypatch, tmp_path):
    """A server on loopback in UCI's place, and an empty cache."""
    state = SimpleNamespace(content=CONTENT, status=200, requests=0, cache=tmp_path / "cache")

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            state.requests += 1
            self.send_response(state.status)
            self.end_headers()
            self.wfile.write(state.content)

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        monkeypatch.setattr(banknote, "URL", f"http://127.0.0.1:{server.server_port}/table.txt")
        monkeypatch.setattr(banknote, "SHA256", hashlib.sha256(CONTENT).hexdigest())
        monkeypatch.setattr(pooch, "os_cache", lambda project: state.cache)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.delenv("GATEMINT_DATA", raising=False)
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield state
        server.shutdown()


def test_the_table_is_downloaded_once(site):
    for _ in range(2):
        assert load_banknote().values.tolist() == [[1, 2, 3, 4], [5, 6, 7, 8.5]]
    assert site.requests == 1


def test_a_damaged_cache_is_replaced(site):
    site.cache.mkdir()
    (site.cache / banknote.FILE_NAME).write_bytes(CONTENT[:5])
    assert load_banknote().labels.tolist() == [0, 1]


@pytest.mark.parametrize(("status", "message"), [(200, "wrong SHA-256"), (404, "404")])
def test_a_bad_download_is_not_kept(site, status, message):
    site.content, site.status = b"<html>", status
    with pytest.raises(InputError, match=message):
        load_banknote()
    assert not list(site.cache.iterdir())


@pytest.mark.parametrize("listening", [False, True])
def test_without_an_answer_the_message_says_where_to_put_the_file(site, monkeypatch, listening):
    monkeypatch.setattr(banknote, "TIMEOUT_SECONDS", 0.1)
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        if listening:
            silent.listen()
        monkeypatch.setattr(banknote, "URL", f"http://127.0.0.1:{silent.getsockname()[1]}/table.txt")
        with pytest.raises(InputError, match="GATEMINT_DATA") as caught:
            load_banknote()
        assert str(site.cache / banknote.FILE_NAME) in str(caught.value)
        (site.cache / banknote.FILE_NAME).write_bytes(CONTENT)
        assert len(load_banknote()) == 2


def test_a_named_folder_is_used_without_the_network(site, monkeypatch, tmp_path):
    monkeypatch.setenv("GATEMINT_DATA", str(tmp_path))
    with pytest.raises(InputError, match="cannot read"):
        load_banknote()
    (tmp_path / banknote.FILE_NAME).write_bytes(CONTENT + b"0")
    with pytest.raises(InputError, match="is not the UCI banknote table"):
        load_banknote()
    (tmp_path / banknote.FILE_NAME).write_bytes(CONTENT)
    assert len(load_banknote()) == 2
    assert site.requests == 0


def test_the_real_table(table):
    assert table.values.shape == (1372, 4)
    assert np.bincount(table.labels).tolist() == [762, 610]
    assert not table.synthetic


def test_the_sample_is_fixed_and_called_synthetic():
    sample = load_sample()
    assert sample.synthetic and "synthetic" in sample.source
    assert np.bincount(sample.labels).tolist() == [762, 610]
    assert np.rint(sample.values * 1e4).sum(axis=0).tolist() == [5411702, 26301641, 19664204, -15872271]


def test_the_sample_resembles_the_real_table_and_copies_no_row(table):
    sample = load_sample()
    assert not set(map(tuple, sample.values)) & set(map(tuple, table.values))
    assert (train_model(sample).model.predict(table.values) == table.labels).mean() > 0.99


def percentages(training):
    return [round(100 * metrics.accuracy, 2) for metrics in training.metrics.values()]


@pytest.mark.parametrize(
    ("recipe", "published"), [("mlp-baseline", [99.39, 98.91, 99.27]), ("mlp-he", [100, 100, 100])]
)
@pytest.mark.acceptance
def test_mlp_recipes_give_the_published_figures(table, recipe, published):
    training = train_model(table, TrainOptions(recipe=recipe))
    assert percentages(training) == published
    counts = [np.sum(metrics.confusion, axis=1).tolist() for metrics in training.metrics.values()]
    assert counts == [[464, 359], [151, 123], [147, 128]]
    assert training.notices == ()


def test_the_svm_recipe_gives_the_published_figures_and_warns(table):
    training = train_model(table, TrainOptions(recipe="svm-ordered"))
    test = training.metrics["test"]
    assert percentages(training) == [97.63, 99.27]
    assert test.confusion == ((0, 0), (2, 273))
    assert [round(figure, 3) for figure in (test.precision, test.recall, test.f1)] == [1, 0.993, 0.996]
    assert training.history.validation_loss == ()
    assert "all of one class" in training.notices[0].text


def test_the_svm_recipe_at_its_stated_rate_does_worse(table):
    training = train_model(table, TrainOptions(recipe="svm-ordered", rate=0.001))
    assert percentages(training) == [89.97, 77.45]
    assert "was changed (rate)" in training.notices[0].text


def test_a_recipe_keeps_its_own_seed():
    first, second = (
        train_model(load_sample(), TrainOptions(recipe="mlp-he", epochs=5, seed=n)) for n in (0, 1)
    )
    assert saved(first.model) == saved(second.model)
    assert any("--seed" in notice.text for notice in second.notices)


@pytest.mark.acceptance
@pytest.mark.parametrize("model", ["mlp", "rbf"])
def test_the_defaults_score_99_6_percent(table, model):
    runs = [train_model(table, TrainOptions(model=model, seed=seed)) for seed in range(5)]
    assert np.median([run.metrics["test"].accuracy for run in runs]) >= 0.996
