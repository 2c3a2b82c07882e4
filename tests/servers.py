"""Real MLflow servers on loopback ports, and a proxy that makes one misbehave."""

import http.client
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from project import free_port, is_listening, kill_family, wait_for

ADMIN = ("admin", "admin-password-1")


class Server:
    """`mlflow server`, of the version that `python` has."""

    def __init__(self, folder, python=sys.executable):
        self.folder, self.port, self._process = folder, free_port(), None
        self.uri, self._python = f"http://127.0.0.1:{self.port}", python

    def start(self, *more):
        options = f"--host 127.0.0.1 --port {self.port} --workers 1"
        options += " --backend-store-uri sqlite:///mlflow.db"
        settings = {
            "PATH": os.pathsep.join([os.path.dirname(self._python), os.environ["PATH"]]),  # noqa: PTH120
            "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
            "MLFLOW_FLASK_SERVER_SECRET_KEY": "for-tests",
            "MLFLOW_AUTH_ADMIN_PASSWORD": ADMIN[1],
        }
        self._process = subprocess.Popen(
            [self._python, "-m", "mlflow", "server", *options.split(), *more],
            cwd=self.folder,
            env=os.environ | settings,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        wait_for(self._answers)
        return self

    def _answers(self):
        assert self._process.poll() is None, "the server did not start"
        if not is_listening(self.port):
            return False
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=90)
        connection.request("GET", "/health")
        return connection.getresponse().status == 200

    def stop(self):
        if self._process:
            kill_family(self._process)
            wait_for(lambda: not is_listening(self.port))
            self._process = None


class Proxy(ThreadingHTTPServer):
    """Passes requests on to a server, unless `refuse(path)` gives a status to answer with."""

    def __init__(self, server, refuse=lambda path: None, tls=None):
        super().__init__(("127.0.0.1", 0), _Relay)
        self.target, self.refuse, self.refused = server.port, refuse, 0
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.uri = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Relay(BaseHTTPRequestHandler):
    def relay(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if status := self.server.refuse(self.path):
            self.server.refused += 1
            reply = b"Not now"
        else:
            connection = http.client.HTTPConnection("127.0.0.1", self.server.target)
            connection.request(self.command, self.path, body, dict(self.headers))
            response = connection.getresponse()
            status, reply = response.status, response.read()
        self.send_response(status)
        self.send_header("Content-Length", str(len(reply)))
        self.end_headers()
        self.wfile.write(reply)

    do_GET = do_POST = do_PUT = relay

    def log_message(self, *_):
        pass
