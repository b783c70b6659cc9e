import http.client
import socket
import sys
from contextlib import ExitStack, closing

import requests

from tests.support import announce, served_at
from worker.local.processes import LOOPBACK, Child

BODY = b'{"posts": ["a"]}'


def test_idle_connections_block_neither_the_probes_nor_a_request_in_hand(tmp_path):
    serve = [sys.executable, "-m", "worker", "serve", "--port", "0"]
    few_files = ["sh", "-c", 'ulimit -n 256 && exec "$@"', "sh"]
    with Child([*few_files, *serve], tmp_path / "serve.log") as serving, ExitStack() as held:
        url = served_at(serving, ready=True)
        address = LOOPBACK, int(url.rpartition(":")[2])
        arriving = held.enter_context(announce(url, len(BODY)))
        regular = held.enter_context(closing(http.client.HTTPConnection(*address)))
        for count in range(600):
            if count % 50 == 0:  # One connection that is kept alive and in use.
                regular.request("GET", "/healthz")
                assert regular.getresponse().read() == b"ok\n"
            held.enter_context(socket.create_connection(address))
        assert requests.get(f"{url}/readyz", timeout=60).ok
        arriving.send(BODY)
        assert arriving.getresponse().status == 200
    assert serving.output() == f"serving {url}\n"
