"""The HTTP server: reads a request, logs it, applies faults and hands it to git, GraphQL or REST."""

import contextlib
import gzip
import socket
import threading
import traceback
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qsl, urlsplit

from . import githttp, graphql, rest
from .messages import Request, Response
from .state import Refusal


class Server(HTTPServer):
    request_queue_size = 512

    def __init__(self, hub):
        super().__init__(("127.0.0.1", 0), Handler)
        self.hub = hub
        self.connections = {}
        self.listener = threading.Thread(target=self.accept_all, daemon=True)
        self.listener.start()

    def server_bind(self):
        # The base class looks its own name up, which is slow where there is no DNS.
        self.socket.bind(self.server_address)
        self.server_port = self.socket.getsockname()[1]

    def accept_all(self):
        with contextlib.suppress(OSError):
            while True:
                connection, address = self.socket.accept()
                thread = threading.Thread(target=self.converse, args=(connection, address), daemon=True)
                self.connections[connection] = thread
                thread.start()

    def converse(self, connection, address):
        with connection, contextlib.suppress(OSError):  # tests kill clients in mid-request
            self.finish_request(connection, address)
        del self.connections[connection]

    def close(self):
        self.socket.shutdown(socket.SHUT_RDWR)
        self.listener.join()
        self.server_close()
        for connection, thread in self.connections.copy().items():
            with contextlib.suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)
            thread.join(10)


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def serve(self):
        hub, target = self.server.hub, urlsplit(self.path)
        path, query = target.path.removeprefix("/api/v3"), dict(parse_qsl(target.query))
        request = Request(self.command, path, query, self.headers, self.read_body())
        with hub.lock:
            hub.requests.append(request)
            faults = [fault for fault in hub.faults if fault.strikes(request)]
        response = faults[0].apply(request, lambda: answer(hub, request)) if faults else answer(hub, request)
        if response is None:
            self.close_connection = True
            return
        request.status = response.status
        self.send_response(response.status)
        for name, value in {**response.headers, "Content-Length": len(response.body)}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(response.body)

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = serve

    def read_body(self):
        if self.headers.get("Transfer-Encoding") == "chunked":
            chunks = []
            while size := int(self.read_line(), 16):
                chunks.append(self.rfile.read(size))
                self.read_line()
            self.read_line()
            body = b"".join(chunks)
        else:
            size = int(self.headers.get("Content-Length", 0))
            if len(body := self.rfile.read(size)) < size:
                raise ConnectionResetError
        return gzip.decompress(body) if self.headers.get("Content-Encoding") == "gzip" else body

    def read_line(self):
        if not (line := self.rfile.readline()):
            raise ConnectionResetError
        return line

    def log_message(self, *_):
        pass


def answer(hub, request):
    try:
        if githttp.PATH.fullmatch(request.path):
            return githttp.serve(hub, request)
        with hub.lock:
            if request.path in hub.downloads:
                return Response(200, hub.downloads[request.path])
            if request.path in ("/graphql", "/api/graphql"):
                return graphql.serve(hub, request)
            return rest.serve(hub, request)
    except Refusal as refusal:
        return Response.error(refusal.status, refusal.message, refusal.errors)
    except Exception:
        hub.violations.append(f"{request.method} {request.path} broke the stand-in: {traceback.format_exc()}")
        return Response.error(500, "Server Error")
