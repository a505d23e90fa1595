import json
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from http.client import HTTPConnection

import pytest
from playwright.sync_api import expect

import treemelt as tm
from tests.support import GPT2
from tests.support.stand_in import honest
from treemelt.api.exploring import explorer


@contextmanager
def running(model, **options):
    with explorer(model, **options) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def post(server, first=1, **headers):
    connection = HTTPConnection("127.0.0.1", server.server_port, timeout=60)
    body = json.dumps({"prompt": "Hi", "first": first, "second": first})
    connection.request("POST", "/sample", body, {"X-Treemelt": server.token} | headers)
    response = connection.getresponse()
    return response.status, response.read().decode()


def test_the_explorer_samples_and_compares(visit, scorer):
    expect.set_options(timeout=90_000)
    with running(GPT2, max_tokens=8) as server:
        page = visit(server.url)
        expect(page.locator("#sample .bars .point")).to_have_count(22)
        page.locator("[name=prompt]").fill("I am very happy to be")
        page.locator("[type=range][name=first]").fill("0")
        expect(page.locator("#sample .card p").first).to_have_text(
            "I am very happy to be here. I am very happy to be"
        )
        hot = page.locator("#sample .card p").last.text_content()
        page.get_by_text("Sample again").click()
        expect(page.locator("#sample .card p").last).not_to_have_text(hot)
        assert page.locator("#sample svg image").count() == 2

        first, second = "Time flies like an arrow.", "<img src=x> is not a sentence."
        page.locator("[data-ask=compare] [name=second]").fill(second)
        page.get_by_role("button", name="Compare").click()
        expect(page.locator("#compare .card p").last).to_have_text(second)
        assert page.locator("#compare .distance").inner_text() == str(
            tm.diff(first, second).distance
        )
        assert (
            f"{scorer.score(first)['logprob'][0]:.2f}"
            in page.locator("#compare h3").first.inner_text()
        )


@pytest.mark.parametrize(
    "header",
    [{"Host": "elsewhere.test"}, {"Origin": "http://elsewhere.test"}, {"X-Treemelt": "guess"}],
)
def test_other_hosts_and_origins_cannot_spend_credit(server, header):
    with running("openai:m", base_url=server.url) as local:
        assert local.server_address[0] == "127.0.0.1"
        assert post(local, **header)[0] == 403 and not server.bodies
        assert post(local)[0] == 200 and len(server.bodies) == 1


def test_a_newer_request_cancels_older_ones(server):
    release = threading.Event()
    server.reply = lambda body: (release.wait(30), honest(body))[1]
    with running("openai:m", base_url=server.url) as local, ThreadPoolExecutor(3) as pool:
        answers = []
        for temperature in (0.1, 0.2, 0.3):
            before = local._latest.get("sample")
            answers.append(pool.submit(post, local, temperature))
            while local._latest.get("sample") is before or not server.bodies:
                time.sleep(0.01)
        release.set()
        assert ["newer request" in answer.result()[1] for answer in answers] == [True, True, False]
    assert [body["temperature"] for body in server.bodies] == [0.1, 0.3]
