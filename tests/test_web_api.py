import asyncio
import io
import json
import re
import signal
import socket
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import httpx
import numpy as np
import pytest
from starlette.testclient import TestClient

import nextview
from nextview.errors import OptionError
from nextview.rigs.virtual import BACKDROP, VirtualRig
from nextview.web import Limits, create_app, serve
from tests.web_parts import FIELD, HOSTILE, PARTS, frame, model, png

TOKEN = "0123456789abcdef"
EMPTY = png(np.full((64, 64, 3), BACKDROP, np.uint8))


def client_of(peer="127.0.0.1", **options):
    return TestClient(create_app(model(), **options), "http://localhost:8000", client=(peer, 1))


@pytest.fixture(scope="module")
def client():
    with client_of() as opened:
        yield opened


def start(client, **options):
    response = client.post("/api/recognitions", json=options)
    assert response.status_code == 201, response.text
    return f"/api/recognitions/{response.json()['id']}"


def upload(client, path, image, azimuth=0):
    return client.post(f"{path}/views", params={"azimuth": azimuth}, content=image)


def run(client, label, pose, **options):
    path, azimuth, answers = start(client, **options), 0, []
    while not (answers and answers[-1]["done"]):
        answers.append(upload(client, path, png(frame(label, pose + azimuth)), azimuth).json())
        azimuth = (answers[-1]["next_view"] or {}).get("azimuth")
    return path, answers


def refusal(response):
    return response.status_code, response.json()["error"]


def test_concurrent_clients_get_what_python_gives(client):
    cases = [(label, pose) for label in PARTS for pose in (3, 94, 187)]
    with ThreadPoolExecutor(len(cases)) as pool:
        served = list(pool.map(lambda case: run(client, *case)[1], cases))
    for (label, pose), answers in zip(cases, served, strict=True):
        recognizer, view = nextview.Recognizer(model()), nextview.View(0)
        for answer in answers:
            result = recognizer.observe(png(frame(label, pose + view.azimuth)), view)
            expected = json.loads(json.dumps(result.to_dict()))
            assert {**answer["result"], "done": answer["done"]} == expected
            view = recognizer.next_view()
        assert result.label == label


def test_a_retry_counts_once_even_if_it_overlaps_or_comes_late(client, monkeypatch):
    observe, calls = nextview.Recognizer.observe, []

    def slowly(*arguments, **keywords):
        calls.append(threading.current_thread())
        time.sleep(0.1)
        return observe(*arguments, **keywords)

    monkeypatch.setattr(nextview.Recognizer, "observe", slowly)
    path, image = start(client), png(frame("plain", 93))
    with ThreadPoolExecutor(3) as pool:
        first, *retries = pool.map(lambda _: upload(client, path, image).json(), range(3))
    upload(client, path, png(frame("plain", 183)), 90)
    assert [*retries, upload(client, path, image, 360).json()] == [first] * 3
    assert client.get(path).json()["result"]["views"] == len(calls) == 2
    assert all(thread.name.startswith("nextview") for thread in calls)


def test_turns_by_hand_are_round_and_lead_to_the_next_view(client):
    for pose in (3, 61, 94, 187, 272):
        azimuth, answers = 0, run(client, "plain", pose, by_hand=True)[1]
        assert len(answers) > 1
        for answer in answers[:-1]:
            degrees, direction = answer["turn"]["degrees"], answer["turn"]["direction"]
            azimuth += degrees if direction == "clockwise" else -degrees
            assert degrees in range(30, 181, 10)
            assert azimuth % 360 == answer["next_view"]["azimuth"]


def test_an_empty_frame_is_taken_again_by_hand(client):
    answer = upload(client, start(client, by_hand=True), EMPTY).json()
    assert (answer["result"]["frame"], answer["turn"]["degrees"]) == ("empty", 0)


def test_the_evidence_rings_the_mark(client):
    path, answers = run(client, "marked", 177, explain=True, max_views=1)
    against = {each["label"]: each for each in client.get(f"{path}/evidence").json()}
    apart = np.abs(frame("marked", 177).astype(int) - frame("plain", 177)).max(axis=2) > 40
    y, x = np.argwhere(apart).mean(axis=0)
    (ring,) = against["plain"]["rings"]
    assert answers[-1]["result"]["best_guess"] == "marked"
    assert np.hypot(ring["x"] - x, ring["y"] - y) < 3 < ring["radius"] < 20
    assert refusal(client.get(f"{start(client)}/evidence"))[0] == 409


def test_a_form_carries_a_mask(client):
    files = {"image": png(frame("plain", 3)), "mask": png(np.zeros((256, 256), np.uint8))}
    views = f"{start(client)}/views?azimuth=0"
    assert client.post(views, files=files).json()["result"]["frame"] == "empty"
    assert client.post(views, files={"image": files["image"]}).json()["result"]["frame"] == "ok"
    assert client.post(views, files={"image": EMPTY, "maks": EMPTY}).status_code == 422
    assert client.post(views, files={"image": EMPTY}, data={"mask": "x"}).status_code == 422


def test_bad_requests_say_why_and_change_nothing(client):
    path, new = start(client), "/api/recognitions"
    for response, status, words in [
        (upload(client, path, b"not a picture"), 422, "not an image"),
        (upload(client, path, png(frame("plain", 0))[:900]), 422, "damaged"),
        (upload(client, path, b""), 422, "no image"),
        (upload(client, path, EMPTY, "nan"), 422, "azimuth"),
        (client.post(f"{path}/views?azimuth=0&elevaton=9", content=EMPTY), 422, "elevaton"),
        (upload(client, f"{new}/other", EMPTY), 404, "Start a new one"),
        (client.post(new, json={"risk": 2}), 422, "risk"),
        (client.post(new, json={"background": "photo.png"}), 422, "background"),
        (client.post(new, json={"prior": {"bolt": 1}}), 422, "bolt"),
        (client.post(new, content='{"risk": 0.1}'), 422, "Content-Type"),
        (client.get("/api/thumbnail?label=bolt"), 404, "plain"),
        (client.get("/docs"), 404, "/openapi.json"),
    ]:
        assert response.status_code == status and words in response.json()["error"], response.text
    assert client.get(path).json()["result"] is None


def test_labels_come_back_as_they_are(client):
    assert client.get("/api/model").json()["labels"] == list(PARTS)
    assert client.get("/api/thumbnail", params={"label": HOSTILE}).content.startswith(b"\x89PNG")


def test_host_origin_and_peer_are_checked(client):
    def status(**headers):
        return client.get("/api/model", headers=headers).status_code

    for host in ("localhost", "127.0.0.1:9", "[::1]:8000"):
        assert status(host=host, origin=f"http://{host}") == 200
    for host in ("shop.example", "localhost.shop.example", "127.0.0.1.shop.example:80", ""):
        assert status(host=host) == 403
    for origin in ("http://shop.example", "http://localhost:8001", "null"):
        assert status(origin=origin) == 403
    assert client_of(peer="192.0.2.1").get("/").status_code == 403
    assert "default-src 'none'" in client.get("/").headers["content-security-policy"]


def test_a_token_guards_all_but_the_page():
    client, right = client_of("192.0.2.1", token=TOKEN), {"authorization": f"Bearer {TOKEN}"}
    described = client.get("/openapi.json", headers=right | {"host": "line.example"}).json()
    assert described["security"] == [{"token": []}]
    for path, methods in described["paths"].items():
        for method in methods:
            for wrong in (b"", b"Bearer ", b"Bearer \xe9", f"Basic {TOKEN}".encode()):
                response = client.request(method, path, headers={b"authorization": wrong})
                assert response.status_code == 401
    assert client.get("/").status_code == 200
    assert client.get("/api/model", headers=right | {"origin": "null"}).status_code == 403


def test_bad_settings_are_refused_at_the_start(monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(OptionError, match="port"):
        serve(model(), port=taken.getsockname()[1])
    monkeypatch.setattr(socket, "create_server", lambda *_, **__: pytest.fail("It listened."))
    for options, words in [
        ({"host": "0.0.0.0"}, "needs a token"),
        ({"host": ""}, "needs a token"),
        ({"token": ""}, "too short"),
        ({"risk": 3}, "risk"),
    ]:
        with pytest.raises(OptionError, match=words):
            serve(model(), **options)


def test_uploads_are_bounded():
    client = client_of(limits=Limits(upload_bytes=5000, upload_pixels=10_000, buffered_bytes=9000))
    path = start(client)
    assert refusal(upload(client, path, bytes(5001)))[0] == 413
    assert refusal(upload(client, path, iter([bytes(3000)] * 2)))[0] == 413
    assert "megapixels" in refusal(upload(client, path, png(np.zeros((101, 100), np.uint8))))[1]
    statuses = [upload(client, path, EMPTY, azimuth).status_code for azimuth in [*range(9), 7]]
    assert statuses == [200] * 8 + [409, 200]


def test_a_heic_upload_is_bounded_too():
    pillow_heif = pytest.importorskip("pillow_heif")
    pillow_heif.from_bytes("L", (200, 100), bytes(20_000)).save(file := io.BytesIO())
    client = client_of(limits=Limits(upload_pixels=10_000))
    assert refusal(upload(client, start(client), file.getvalue()))[0] == 413


def test_stalled_uploads_neither_pile_up_nor_stay():
    app = create_app(model(), limits=Limits(buffered_bytes=5000, upload_seconds=0.2))

    async def stalling():
        yield bytes(3000)
        await asyncio.sleep(5)

    async def three_uploads():
        transport = httpx.ASGITransport(app)
        async with httpx.AsyncClient(transport=transport, base_url="http://localhost") as client:
            path = "/api/recognitions/other/views?azimuth=0"
            both = await asyncio.gather(*(client.post(path, content=stalling()) for _ in range(2)))
            return [*both, await client.post(path, content=bytes(5000))]

    assert [each.status_code for each in asyncio.run(three_uploads())] == [408, 503, 404]


def test_open_recognitions_are_bounded_and_finished_ones_give_way():
    client = client_of(limits=Limits(recognitions=2))
    first, second = start(client), start(client, max_views=1)
    assert refusal(client.post("/api/recognitions"))[0] == 503
    upload(client, second, EMPTY)
    start(client)
    assert [client.get(path).status_code for path in (first, second)] == [200, 404]
    assert [client.delete(first).status_code for _ in range(2)] == [204, 204]
    start(client)


def test_idle_recognitions_expire(monkeypatch):
    client, clock = client_of(), type("Clock", (), {"monotonic": lambda: now})
    monkeypatch.setattr("nextview.web.recognitions.time", clock)
    monkeypatch.setattr("nextview.web.roster.time", clock)
    now = 0
    used, idle = start(client), start(client)
    now = 500
    client.get(used)
    now = 700
    assert [client.get(path).status_code for path in (idle, used)] == [404, 200]


def test_each_recognition_has_its_own_turntable(client):
    poses = iter([0, 180])
    virtual = client_of(rig=lambda: VirtualRig(PARTS["plain"], azimuth=next(poses), field=FIELD))
    for pose in (0, 180):
        path = start(virtual, max_views=1)
        picture = virtual.get(f"{path}/turntable?azimuth=40").content
        found = upload(virtual, path, picture, 40).json()["result"]["azimuth"]
        assert nextview.View(found).degrees_to(nextview.View(pose)) < 5
    assert client.get(f"{start(client)}/turntable?azimuth=0").status_code == 404


def test_the_description_has_schemas(client):
    described = client.get("/openapi.json").json()
    schemas = described["components"]["schemas"]
    result = upload(client, start(client), EMPTY).json()["result"]
    assert set(schemas["Result"]["properties"]) == set(result)
    assert set(re.findall(r'#/components/schemas/([^"]+)', json.dumps(described))) == set(schemas)
    assert "HTTPValidationError" not in schemas


@pytest.mark.skipif(sys.platform == "win32", reason="Ctrl+C cannot be sent to one process.")
def test_the_command_serves_until_interrupted(tmp_path):
    model().save(tmp_path / "parts.nextview")
    command = [sys.executable, "-c", "from nextview.cli import main; main()", "serve"]
    options = [tmp_path / "parts.nextview", "--port", "0", "--max-views", "3", "--token", TOKEN]
    with subprocess.Popen([*command, *options], stderr=subprocess.PIPE, text=True) as server:
        try:
            said = ""
            while "Serving" not in said and (line := server.stderr.readline()):
                said += line
            assert said.startswith("Serving on http://127.0.0.1:"), said
            address = said.split()[2]
            with httpx.Client(base_url=address, trust_env=False, timeout=30) as client:
                assert client.get("/api/model").status_code == 401
                client.headers["authorization"] = f"Bearer {TOKEN}"
                assert client.get("/api/model").json()["max_views"] == 3
            server.send_signal(signal.SIGINT)
            assert (server.wait(30), server.stderr.read()) == (0, "")
            assert (tmp_path / "parts.nextview.verdicts").is_file()
        finally:
            server.kill()


def test_frames_from_unknown_places(client):
    path = start(client)
    first, second = (
        client.post(f"{path}/views", content=png(frame("plain", pose))).json() for pose in (20, 340)
    )
    assert first["next_view"] and first["result"]["azimuth"] == pytest.approx(20, abs=5)
    assert (second["done"], second["next_view"], second["turn"]) == (False, None, None)
    refused = client.post(f"{path}/views?elevation=20", content=EMPTY)
    assert refused.status_code == 422 and "azimuth" in refused.json()["error"]


def test_a_frame_with_a_named_fault_is_refused_and_changes_nothing(client):
    path, image = start(client, max_views=2), png(frame("plain", 3))
    refuse = {"refuse": ["empty", "repeated"]}

    def send(content, azimuth, number):
        query = refuse | {"azimuth": azimuth, "number": number}
        return client.post(f"{path}/views", params=query, content=content)

    first = send(image, 0, 1).json()
    assert send(EMPTY, 90, 2).json()["code"] == "empty"
    assert send(image, 90, 2).json()["code"] == send(image, 0, 2).json()["code"] == "repeated"
    assert send(png(frame("plain", 93)), 90, 3).status_code == 409
    assert send(image, 0, 1).json() == client.get(path).json() == first
    assert send(png(frame("plain", 93)), 90, 2).json()["result"]["views"] == 2


def test_the_last_view_is_taken_back_once(client):
    path, answers = run(client, "plain", 3, explain=True)
    last = len(answers)
    assert client.delete(f"{path}/views/{last - 1}").status_code == 409
    assert [client.delete(f"{path}/views/{last}").json() for _ in range(2)] == [answers[-2]] * 2
    assert client.get(f"{path}/views/{last}").status_code == 404
    azimuth = answers[-2]["next_view"]["azimuth"]
    assert upload(client, path, png(frame("plain", 3 + azimuth)), azimuth).json() == answers[-1]
    path, answers = run(client, "plain", 3)
    assert "final" in refusal(client.delete(f"{path}/views/{len(answers)}"))[1]
