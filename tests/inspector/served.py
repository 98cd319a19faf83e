"""An inspector for a test to talk to."""

import http.client
import json
import signal
import subprocess
import time

from program import PROGRAM
from rigs import OnBoard


class WithInspector(OnBoard):
    def serve(self, *arguments):
        """Starts a command that prints an inspector's address."""
        command = [PROGRAM, *map(str, arguments)]
        self.server = subprocess.Popen(
            command, cwd=self.folder, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
        )
        self.addCleanup(self.server.communicate)
        self.addCleanup(self.server.kill)
        self.turn_to(self.server.stdout.readline())

    def turn_to(self, line):
        """Takes a line that ends in an inspector's address."""
        self.assertRegex(line, r"http://127\.0\.0\.1:\d+/#token=[0-9a-f]{32}$")
        self.address = line.split()[-1]
        self.token = self.address.split("=")[1]
        self.port = int(self.address.split(":")[2].split("/")[0])

    def request(self, path, body=None, **headers):
        """Sends the token, unless Authorization is given; None sends no such header."""
        headers = {"Authorization": f"Bearer {self.token}", **headers}
        headers = {key: value for key, value in headers.items() if value is not None}
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)
        connection.request("GET" if body is None else "POST", path, body, headers)
        answer = connection.getresponse()
        self.addCleanup(answer.close)
        self.addCleanup(connection.close)
        return answer

    def order(self, verb, status=200, **keys):
        answer = self.request("/command", json.dumps({"do": verb, **keys}))
        text = answer.read().decode()
        self.assertEqual(answer.status, status, text)
        return text

    def frames(self, query="connection=0&group=1"):
        return (
            json.loads(line[6:]) for line in self.request(f"/events?{query}") if line.startswith(b"data: ")
        )

    def frame(self, condition=lambda _: True, **view):
        return next(filter(condition, self.frames(**view)))

    def curves(self, stream, last_step):
        """Joins the parts of each curve from step 1 on, which must neither overlap nor leave a gap."""
        joined = {}
        for frame in stream:
            for key in frame.keys() & {"variable_curve", "synapse_curve"}:
                self.assertEqual(frame[key]["first_step"], len(joined.setdefault(key, [])) + 1)
                joined[key] += frame[key]["values"]
            if frame["step"] == last_step:
                return joined
        self.fail("the frames have ended")

    def spikes(self, stream, step):
        """The step and the neuron of each dot in the raster of that step."""
        raster = next(frame for frame in stream if frame["step"] == step)["raster"]
        return [(raster["steps"][dot // raster["rows"]], dot % raster["rows"]) for dot in raster["dots"]]

    def interrupt(self, status=0):
        self.server.send_signal(signal.SIGINT)
        self.assertEqual(self.server.wait(60), status)

    def eventually(self, condition):
        deadline = time.monotonic() + 60
        while not condition():
            self.assertLess(time.monotonic(), deadline)
            time.sleep(0.02)
