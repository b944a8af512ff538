"""`warpline serve`, as `go tool pprof` and scrapers use it."""

import base64
import concurrent.futures
import gzip
import http.client
import os
import re
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
from conftest import WARPLINE, eventually

TOKEN = "s3cret"
PROFILE = "/debug/pprof/profile"


class Endpoint:
    def __init__(self, host, server, *flags, token=TOKEN):
        environment = os.environ | ({"WARPLINE_TOKEN": token} if token else {})
        command = [WARPLINE, "serve", server.pid, "--listen", "127.0.0.1:0", *flags]
        self.process = host.start(command, env=environment)
        self.address = re.search(r"http://([^/]+)", self.process.stderr.readline())[1]

    def ask(self, path=f"{PROFILE}?seconds=1", authorization=f"Bearer {TOKEN}"):
        connection = http.client.HTTPConnection(self.address, timeout=60)
        connection.request("GET", path, headers={"Authorization": authorization})
        return connection

    def get(self, *arguments, **options):
        response = self.ask(*arguments, **options).getresponse()
        return response.status, response.read()


def pprof(host, *arguments):
    if not shutil.which("go"):
        pytest.skip("go is not installed")
    environment = os.environ | {"PPROF_TMPDIR": str(host.folder), "no_proxy": "*"}
    command = ["go", "tool", "pprof", *arguments]
    return subprocess.check_output(command, env=environment, text=True, timeout=120)


def test_go_tool_pprof_reads_a_scaled_and_labelled_profile(host):
    server = host.server("launch-far-ahead", "launch-on-second-gpu", RANK="3")
    url = f"http://any:{TOKEN}@{Endpoint(host, server).address}{PROFILE}?seconds=3"
    tags = pprof(host, "-tags", "-unit=ms", url)
    labels = {
        key: dict(re.findall(r"\): (\S+)()", values))
        for key, values in re.findall(r"(?ms)^ *(\w+): Total .*?\n(.*?)(?:\n\n|\Z)", tags)
    }
    assert (set(labels["gpu"]), set(labels["rank"])) == ({"0", "1"}, {"3"})
    assert set(labels["kernel"]) == {"scale", "waiter"}
    (saved,) = host.folder.glob("*.pb.gz")
    top = pprof(host, "-top", "-lines", "-unit=ms", "-tagfocus=gpu=^0$", saved)
    assert "Duration: 3s" in top
    assert "kernels.cu:" in top
    # That GPU is never idle, so a tenth that is scaled up fills the interval.
    assert 2000 < float(re.search(r"accounting for ([\d.]+)ms", top)[1]) < 3300
    recorded = re.search(r"from a recording of ([\d.]+) s", pprof(host, "-comments", saved))
    assert float(recorded[1]) >= 0.3
    assert server["untouched"]


@pytest.mark.parametrize(
    ("work", "flags", "is_cut"),
    [
        ("launch-tiny", [], True),
        ("launch-tiny", ["--fraction", "0.1"], False),
        ("launch", [], False),
    ],
)
def test_less_is_recorded_once_launches_are_seen_to_be_many(host, work, flags, is_cut):
    endpoint = Endpoint(host, host.server(work), *flags)
    profiles = [gzip.decompress(endpoint.get()[1]) for _ in range(2)]
    assert [b"Less than a tenth" in each for each in profiles] == [False, is_cut]


def test_profiles_hold_no_source_text(host):
    server = host.server("launch")
    hot = host.attach(server.pid)["kernels"][0]["lines"][0]
    line = Path(hot["file"]).read_text().splitlines()[hot["line"] - 1].strip()
    assert line in " ".join(host.warpline("annotate", "a.wlp").split())
    status, body = Endpoint(host, server).get()
    assert status == 200
    assert b"kernels.cu" in gzip.decompress(body)
    assert line.encode() not in gzip.decompress(body)


def test_bad_requests_never_reach_the_program(host):
    server = host.server("launch")
    endpoint = Endpoint(host, server)
    basic = "Basic " + base64.b64encode(f"{TOKEN}:wrong".encode()).decode()
    for authorization in (
        "",
        "Bearer",
        f"Bearer {TOKEN[:-1]}",
        f"Bearer {TOKEN * 2}",
        TOKEN,
        basic,
    ):
        assert endpoint.get(authorization=authorization)[0] == 401
    for seconds in ("0", "601", "-1", "1.5", "", "9" * 30):
        assert endpoint.get(f"{PROFILE}?seconds={seconds}")[0] == 400
    assert endpoint.get("/debug/pprof/heap")[0] == 404
    assert server["subscriptions"] == 0


def test_one_request_at_a_time_and_a_client_may_hang_up(host):
    server = host.server("launch")
    endpoint = Endpoint(host, server, "--fraction", "1")
    first = endpoint.ask(f"{PROFILE}?seconds=600")
    eventually(lambda: server["subscribed"])
    assert endpoint.get()[0] == 429
    first.close()
    eventually(lambda: server["finalizations"] == 1)
    eventually(lambda: endpoint.get()[0] == 200)


def test_a_signal_ends_a_request_and_the_server(host):
    server = host.server("launch")
    endpoint = Endpoint(host, server, "--fraction", "1")
    with concurrent.futures.ThreadPoolExecutor() as pool:
        answer = pool.submit(endpoint.get, f"{PROFILE}?seconds=600")
        eventually(lambda: server["subscribed"])
        endpoint.process.send_signal(signal.SIGTERM)
        assert answer.result()[0] == 503
    assert endpoint.process.wait(30) == 0
    assert server["untouched"]


def test_it_waits_for_a_program_that_is_loading_and_ends_with_it(host):
    server = host.server()
    endpoint = Endpoint(host, server)
    status, body = endpoint.get()
    assert (status, b"has used CUDA yet" in body) == (503, True)
    server.tell("launch")
    assert endpoint.get()[0] == 200
    server.finish()
    assert endpoint.process.wait(30) == 0


def test_a_failed_recording_does_not_look_like_an_idle_gpu(host):
    status, body = Endpoint(host, host.server("launch", "busy-counters")).get()
    assert (status, b"counters are in use" in body) == (503, True)


def test_it_stops_at_the_cap_which_counts_earlier_recordings(host):
    server = host.server("launch")
    host.attach(server.pid)
    endpoint = Endpoint(host, server, "--max-recordings", "2")
    assert endpoint.get()[0] == 200
    status, body = endpoint.get()
    assert (status, b"--max-recordings" in body) == (503, True)
    assert endpoint.process.wait(30) == 1
    assert server["subscriptions"] == 2


def test_a_token_is_made_up_or_read_from_a_file_as_editors_save_it(host):
    server = host.server("launch")
    endpoint = Endpoint(host, server, token=None)
    token = re.search(r"token is (\w{32})\.", endpoint.process.stderr.readline())[1]
    assert endpoint.get("/", f"Bearer {token}")[0] == 404
    assert endpoint.get("/")[0] == 401
    (host.folder / "token.txt").write_bytes(b"\xef\xbb\xbffrom-file\r\n")
    assert (
        Endpoint(host, server, "--token-file", "token.txt").get("/", "bearer from-file")[0] == 404
    )
    (host.folder / "token.txt").write_text("\n")
    assert "one token" in host.warpline("serve", server.pid, "--token-file", "token.txt", status=1)


def test_it_refuses_to_start_for_nothing(host):
    server = host.server("launch")
    taken = Endpoint(host, server).address
    assert "in use" in host.warpline("serve", server.pid, "--listen", taken, status=1)
    for address in (":6060", "127.0.0.1", "127.0.0.1:65536"):
        assert "HOST:PORT" in host.warpline("serve", server.pid, "--listen", address, status=2)
    plain = host.server("launch", launcher=[])
    assert "run --start attach" in host.warpline("serve", plain.pid, status=1)
