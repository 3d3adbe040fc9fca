"""Bad requests get a 4xx that names the field."""

import socket
import sys
from pathlib import Path

import pytest

JSON = {"Content-Type": "application/json"}


def refusal(answer):
    return answer.status_code, answer.json()["detail"][0]["loc"]


@pytest.mark.parametrize(
    ("address", "status", "loc"),
    [
        ("/recommend", 422, ["query", "user"]),
        ("/recommend?user=%20", 422, ["query", "user"]),
        ("/recommend?user=u1&n=0", 422, ["query", "n"]),
        ("/recommend?user=u1&n=1001", 422, ["query", "n"]),
        ("/recommend?user=u1&genre=Drama", 422, ["query", "genre"]),
        ("/similar?item=nothing+like+it", 404, ["query", "item"]),
        ("/search?q=" + "x" * 1001, 422, ["query", "q"]),
        ("/events", 405, ["path"]),
        ("/docs", 404, ["path"]),
    ],
    ids=lambda value: str(value)[:40],
)
def test_a_bad_query(server, address, status, loc):
    assert refusal(server.client.get(address)) == (status, loc)


@pytest.mark.parametrize(
    ("path", "body", "status", "loc"),
    [
        ("/recommend", "", 422, []),
        ("/recommend", "{}", 422, []),
        ("/recommend", '{"user": "u1"', 422, []),
        ("/recommend", b'{"user": "\xff"}', 400, []),
        ("/recommend", "[" * 100_000, 400, []),
        ("/recommend", '{"user": "u1", "n": ' + "9" * 5000 + "}", 400, []),
        ("/recommend", '{"user": "u1", "diversity": NaN}', 422, ["diversity"]),
        ("/recommend", '{"user": "u1", "genre": "Western"}', 422, ["genre"]),
        ("/recommend", '{"user": "u1", "only": ["nothing"]}', 422, ["only"]),
        ("/recommend", '{"history": ["i1", "nothing like it", "i2"]}', 422, ["history", 1]),
        ("/recommend", '{"history": [' + '"film 1",' * 101 + '"i1"]}', 422, ["history"]),
        ("/recommend", '{"history": [{"item": "i1", "rating": 0}]}', 422, ["history", 0]),
        ("/recommend", '{"history": [{"rating": 3}]}', 422, ["history", 0, "item"]),
        ("/predict", '{"user": 1, "item": 1}', 422, []),
        ("/predict", '[{"user": 1, "item": 1, "time": "soon"}]', 422, [0, "time"]),
        ("/predict", '[{"user": 1, "item": 1, "note": [NaN]}]', 422, [0, "note"]),
        ("/events", "[" + '{"user": 1, "item": 1},' * 10_000 + '{"user": 1, "item": 1}]', 422, []),
        ("/predict", r'[{"user": 1, "item": 1, "note": "\ud800"}]', 422, [0, "note"]),
        ("/predict", r'[{"user": 1, "item": 1, "\ud800": 1}]', 422, [0]),
        ("/events", " " * 4_000_001, 413, []),
    ],
    ids=lambda value: str(value)[:40],
)
def test_a_bad_body(server, path, body, status, loc):
    assert refusal(server.client.post(path, content=body, headers=JSON)) == (status, ["body", *loc])


def test_an_oversized_body_is_refused_unread_or_as_it_grows(server):
    with server.start_post("/events", 10**12) as connection:
        assert connection.recv(99).startswith(b"HTTP/1.1 413")
    chunks = iter([b" " * 100_000] * 50)
    assert server.client.post("/events", content=chunks, headers=JSON).status_code == 413


def test_slow_and_broken_bodies_hold_nobody_up(server):
    slow = [server.start_post("/events", 99) for _ in range(60)]
    for connection in slow:
        connection.sendall(b'[{"user": "slow", "item": "i1"}]')
    slow.pop().close()
    assert "i1" in server.items("slow", 40)
    for connection in slow:
        with connection:
            assert connection.recv(99).startswith(b"HTTP/1.1 408")
    assert "i1" in server.items("slow", 40)


def test_another_site_can_neither_read_nor_post(server):
    for host in ("example.org", "localhost.example.org", "127.0.0.1@example.org", "[", ""):
        assert refusal(server.client.get("/health", headers={"Host": host})) == (
            400,
            ["header", "Host"],
        )
    for host in ("localhost", "LOCALHOST:1", "[::1]:8000"):
        assert server.client.get("/health", headers={"Host": host}).status_code == 200
    for kind in ("text/plain", "application/x-www-form-urlencoded", "text/plain; application/json"):
        answer = server.client.post("/events", content="[]", headers={"Content-Type": kind})
        assert refusal(answer) == (415, ["header", "Content-Type"])
    origin = {"Origin": "http://example.org", "Access-Control-Request-Method": "POST"}
    for method in ("GET", "OPTIONS"):
        headers = server.client.request(method, "/recommend?user=u1", headers=origin).headers
        assert not [name for name in headers if name.startswith("access-control")]
        assert headers["cache-control"] == "no-store"


def test_a_token_guards_all_but_the_page_and_the_status(serve, served_model):
    served_model.save("m.npz")
    server = serve("--model", "m.npz", RECSYS_TOKEN="sesame")
    for path in ("/recommend?user=u1", "/search?q=f", "/metrics", "/openapi.json"):
        given = "", "Bearer", "Bearer sesam", "Basic sesame", "Bearer sesame"
        answers = (server.client.get(path, headers={"Authorization": own}) for own in given)
        assert [answer.status_code for answer in answers] == [401] * 4 + [200]
    assert server.post("/predict", []).status_code == 401
    assert (server.get("/").status_code, server.get("/health").json()) == (200, {"status": "ready"})


def test_the_command_refuses_what_it_cannot_serve(cli, spawn, write, monkeypatch):
    monkeypatch.delenv("RECSYS_TOKEN", raising=False)
    assert cli("serve", "--host", "0.0.0.0").refused("RECSYS_TOKEN")
    assert cli("serve", "--model", "m.npz", "--dates", "dmy").refused("--dates cannot apply")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        cases = {
            "--port": spawn("serve", "--port", taken.getsockname()[1]),
            "absent.npz": spawn("serve", "--port", 0, "--model", "absent.npz"),
            "not a store": spawn("serve", "--port", 0, "--events", write("notes.txt", "precious")),
        }
        for words, process in cases.items():
            said = process.communicate(timeout=90)[1].decode()
            assert (process.returncode, words in said.splitlines()[-1]) == (2, True), said
    assert Path("notes.txt").read_text() == "precious"


def test_without_the_extra_the_command_says_what_to_install(cli, monkeypatch):
    for name in [name for name in sys.modules if name.startswith("recsys_core.server")]:
        monkeypatch.delitem(sys.modules, name)
    monkeypatch.setitem(sys.modules, "uvicorn", None)
    assert cli("serve").refused('pip install ".[serve]"')
