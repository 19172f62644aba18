import gzip
import http.client
import json

import pytest

from ctxtest.runs.verify.recorder import recording

PATHS = [
    "/v1/messages?beta=true",
    "/v1/responses",
    "/v1/chat/completions",
    "/v1/models/m:streamGenerateContent?alt=sse",
]


@pytest.fixture
def recorder():
    with recording(lambda body: "wanted" in body) as recorder:
        yield recorder


@pytest.fixture
def client(recorder):
    connection = http.client.HTTPConnection(recorder.address, timeout=30)
    yield connection
    connection.close()


@pytest.mark.parametrize("path", PATHS)
def test_a_side_request_gets_plain_text_even_when_it_offers_tools(recorder, client, path):
    client.request("POST", path, json.dumps({"tools": [{"name": "Read"}]}))
    reply = client.getresponse().read().decode()
    assert '"ok"' in reply
    assert "tool" not in reply and "function" not in reply
    assert not recorder.wanted


@pytest.mark.parametrize("form", ["plain", "through the proxy", "chunked", "gzip"])
def test_the_wanted_request_is_kept(recorder, client, form):
    body = b'{"wanted": 1}'
    client.request(
        "POST",
        recorder.url * (form == "through the proxy") + PATHS[0],
        {"chunked": iter([body[:4], body[4:]]), "gzip": gzip.compress(body)}.get(form, body),
        {"Content-Encoding": "gzip"} if form == "gzip" else {},
    )
    assert recorder.has_recorded.wait(30)
    assert recorder.wanted == [{"wanted": 1}]


@pytest.mark.parametrize(
    ("method", "target", "body", "status"),
    [
        ("CONNECT", "{address}", None, 403),
        ("GET", "/v1/models", None, 404),
        ("POST", "/v1/logs", '{"wanted": 1}', 404),
        ("POST", "/v1/messages", '["wanted"]', 400),
        ("POST", "/v1/messages", "{", 400),
    ],
)
def test_all_else_is_turned_away(recorder, client, method, target, body, status):
    client.request(method, target.format(address=recorder.address), body)
    assert client.getresponse().status == status
    assert not recorder.wanted


def test_it_forwards_nothing(recorder, client):
    with recording(lambda _: True) as other:
        client.request("POST", other.url + PATHS[0], '{"wanted": 1}')
        assert client.getresponse().status == 403
        assert not other.wanted and not recorder.wanted
