"""An inspector for a test to talk to."""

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
        line = self.server.stdout.readline()
        self.assertRegex(line, r"http://127\.0\.0\.1:\d+/#token=[0-9a-f]{32}$")
        self.address = line.split()[-1]
        self.token = self.address.split("=")[1]
        self.port = int(self.address.split(":")[2].split("/")[0])

    def interrupt(self, status=0):
        self.server.send_signal(signal.SIGINT)
        self.assertEqual(self.server.wait(60), status)

    def eventually(self, condition):
        deadline = time.monotonic() + 60
        while not condition():
            self.assertLess(time.monotonic(), deadline)
            time.sleep(0.02)
