"""Many clients at once on `nextview serve`: are the answers the same, and does memory stay flat?

    python -m benchmarks.load [--clients 16] [--seconds 60]

Exits with 1 on an error, an answer unlike a single client's, or memory that grows.
"""

import argparse
import http.client
import itertools
import json
import re
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from functools import cache
from pathlib import Path

import cv2
import numpy as np
import psutil
from threadpoolctl import threadpool_limits

import nextview
from nextview.render.parts import demo_parts
from nextview.rigs.virtual import VirtualRig, photographed

PARTS, FIELD = demo_parts(), 120
POSES = np.random.default_rng(0).uniform(0, 360, 48).tolist()
CASES = list(zip(itertools.cycle(PARTS), POSES))
ROUNDS, RETRIES = 5, 500
FLAT = 1.05
"""The most that memory may grow from the second quarter of the run to the last."""


@cache
def jpeg(label, azimuth):
    rgb = VirtualRig(PARTS[label], azimuth=azimuth, field=FIELD, seed=1).grab()
    return cv2.imencode(".jpg", rgb[..., ::-1])[1].tobytes()


class Client:
    def __init__(self, port):
        self.connection = http.client.HTTPConnection("127.0.0.1", port, timeout=60)
        self.view_seconds = []

    def close(self):
        self.connection.close()

    def call(self, method, path, body=None):
        self.connection.request(method, f"/api/recognitions{path}", body)
        response = self.connection.getresponse()
        content = response.read()
        if response.status >= 300:
            raise http.client.HTTPException(f"{response.status} {content.decode()}")
        return json.loads(content or "null")

    def recognize(self, label, pose, delete=True):
        """Every answer on the way to a verdict, without the recognition's id."""
        answer, answers = self.call("POST", ""), []
        path = f"/{answer['id']}"
        while not answer["done"]:
            azimuth = answer["next_view"]["azimuth"]
            image, began = jpeg(label, pose + azimuth), time.perf_counter()
            answer = self.call("POST", f"{path}/views?azimuth={azimuth}", image)
            self.view_seconds.append(time.perf_counter() - began)
            answers.append(answer | {"id": None})
        if delete:
            self.call("DELETE", path)
        return answers


def recognize_directly(model, label, pose):
    recognizer, view = nextview.Recognizer(model), nextview.View(0)
    while not recognizer.observe(jpeg(label, pose + view.azimuth), view).done:
        view = recognizer.next_view()


@contextmanager
def served(path):
    command = [sys.executable, "-c", "from nextview.cli import main; main()"]
    command += ["serve", path, "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            if not (port := re.search(r"127\.0\.0\.1:(\d+)", line := server.stderr.readline())):
                server.terminate()
                raise RuntimeError(f"The server did not start: {line}{server.stderr.read()}")
            threading.Thread(target=sys.stderr.writelines, args=[server.stderr]).start()
            yield psutil.Process(server.pid), int(port[1])
        finally:
            server.terminate()
            server.wait()


def enrolled():
    subjects = [photographed(mesh, label, field=FIELD) for label, mesh in PARTS.items()]
    return nextview.enroll(subjects, progress=False)


def view_seconds(model, server, client):
    """Of the processor, in Python and in the server. They alternate, to meet the same machine."""
    direct, over_http = [], []
    for _ in range(1 + ROUNDS):
        began = time.process_time()
        for case in CASES:
            recognize_directly(model, *case)
        direct.append(time.process_time() - began)
        began = sum(server.cpu_times()[:2])
        client.close()  # The server hangs up on a connection that was idle for long.
        views = sum(len(client.recognize(*case)) for case in CASES)
        over_http.append(sum(server.cpu_times()[:2]) - began)
    return [float(np.median(times[1:])) / views for times in (direct, over_http)]


def report_overhead(model, server, client):
    python, by_server = (1000 * each for each in view_seconds(model, server, client))
    print(f"CPU per view: {python:.1f} ms in Python, {by_server:.1f} ms in the server")
    print(f"One client waits {1000 * np.median(client.view_seconds):.1f} ms for a view (median)")
    path, image = f"/{client.call('POST', '')['id']}/views?azimuth=0", jpeg(*CASES[0])
    client.call("POST", path, image)
    began = sum(server.cpu_times()[:2])
    for _ in range(RETRIES):
        client.call("POST", path, image)
    alone = 1000 * (sum(server.cpu_times()[:2]) - began) / RETRIES
    print(f"CPU for a retried upload, which is HTTP alone: {alone:.1f} ms")


def keep_asking(port, number, expected, until):
    """Odd clients never delete their recognitions, so the server must clear them away."""
    tally = Counter()
    with closing(Client(port)) as client:
        for step in itertools.count(3 * number):
            if time.monotonic() > until:
                return tally, client.view_seconds
            case = CASES[step % len(CASES)]
            try:
                same = client.recognize(*case, delete=number % 2 == 0) == expected[case]
                tally["same" if same else "different"] += 1
            except (OSError, http.client.HTTPException) as error:
                print(f"Client {number}: {error!r}", file=sys.stderr)
                tally["errors"] += 1
                client.close()


def holds_up(server, port, expected, clients, seconds):
    until, memory = time.monotonic() + seconds, []
    with ThreadPoolExecutor(clients) as pool:
        running = [pool.submit(keep_asking, port, n, expected, until) for n in range(clients)]
        while time.monotonic() < until:
            time.sleep(seconds / 120)
            memory.append(server.memory_info().rss / 2**20)
    tallies, waits = zip(*(each.result() for each in running), strict=True)
    tally, waits = sum(tallies, Counter()), 1000 * np.concatenate(waits)
    quarters = [np.median(quarter) for quarter in np.array_split(memory, 4)]
    median, slow = np.percentile(waits, [50, 99])
    print(
        f"{clients} clients for {seconds:g} s: {tally.total()} recognitions, {len(waits)} views, "
        f"{tally['different']} unlike a single client's, {tally['errors']} errors\n"
        f"Wait for a view: {median:.0f} ms median, {slow:.0f} ms at the 99th percentile\n"
        f"Resident memory by quarter: {', '.join(f'{mib:.0f}' for mib in quarters)} MiB"
    )
    return 0 < tally["same"] == tally.total() and quarters[3] <= FLAT * quarters[1]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--clients", type=int, default=16)
    parser.add_argument("--seconds", type=float, default=60)
    arguments = parser.parse_args()
    model = enrolled()
    with tempfile.TemporaryDirectory() as folder, threadpool_limits(1):
        model.save(path := Path(folder) / "parts.nextview")
        with served(path) as (server, port), closing(Client(port)) as client:
            expected = {case: client.recognize(*case) for case in CASES}
            right = sum(expected[case][-1]["result"]["label"] == case[0] for case in CASES)
            views = sum(map(len, expected.values()))
            print(f"One client: {right} of {len(CASES)} parts named rightly, in {views} views")
            report_overhead(model, server, client)
            passed = holds_up(server, port, expected, arguments.clients, arguments.seconds)
    sys.exit(not passed)


if __name__ == "__main__":
    main()
