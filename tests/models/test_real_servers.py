"""By default one server ignores temperature and the other masks it. Both can sample purely."""

import shutil
import sys
from pathlib import Path

import pytest

import treemelt as tm
from tests.support import CHAT, models
from tests.support.real_servers import serving, write_gguf


def assert_caught_and_then_pure(url, kind, fault, out):
    found = tm.check(f"openai:{CHAT}", base_url=url, max_tokens=20)
    assert (found["verdict"] in fault, found["pure"]["verdict"]) == (True, "applied"), found

    run = tm.sample(
        f"openai:{CHAT}", ["Tell me a story."], [0, 2], 4, max_tokens=12, base_url=url, out=out
    )
    hot = run.samples().query("temperature == 2 and status == 'ok'")["text"]
    assert run.manifest["model"]["server"] == kind and run.manifest["preflight"] is None
    assert tm.Scorer(CHAT).tokens(hot)["rank"].median() > 200


def test_transformers_serve(tmp_path):
    models.plain(CHAT)  # downloads it, as the server is kept offline
    command = [
        Path(sys.executable).with_name("transformers"),
        "serve",
        CHAT,
        "--device",
        "cpu",
        "--dtype",
        "float32",
    ]
    with serving(command, tmp_path / "log") as url:
        assert_caught_and_then_pure(url, "transformers", ["ignored"], tmp_path / "run")


@pytest.mark.skipif(not shutil.which("llama-server"), reason="llama.cpp is not installed")
def test_llama_server(tmp_path):
    write_gguf(CHAT, tmp_path / "model.gguf")
    command = ["llama-server", "-m", tmp_path / "model.gguf", "-t", 1, "-np", 8, "-c", 2048]
    with serving(command, tmp_path / "log") as url:
        assert_caught_and_then_pure(
            url, "llama.cpp", ["masked", "capped or masked"], tmp_path / "run"
        )
