"""The server process: Prefect's API and, for `fir serve`, its UI and the reports.

It runs in the home's `prefect/` directory until its standard input closes, so it never outlives
its parent process, even one that was killed.
"""

import gc
import os
import sys
import threading
from pathlib import Path
from typing import Any

import uvicorn
from starlette.applications import Starlette
from starlette.datastructures import Headers
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.responses import PlainTextResponse
from starlette.routing import Mount
from starlette.types import ASGIApp, Receive, Scope, Send
from starlette.websockets import WebSocketClose

from flows.server.database import prepare_database
from flows.server.internals import create_prefect_app, wait_for_event_consumers
from flows.server.process import HOST, ServerDirectory
from flows.server.report_routes import create_report_routes

SHUTDOWN_TIMEOUT_SECONDS = 5


class SameOriginMiddleware:
    """Reject cross-origin requests. Browsers do not apply CORS to WebSockets."""

    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        app = self.app
        if scope["type"] != "lifespan":
            headers = Headers(scope=scope)
            origin = headers.get("origin")
            if origin is not None and origin.partition("://")[2] != headers.get("host"):
                response = PlainTextResponse("Requests from other web pages are refused.", 403)
                app = WebSocketClose() if scope["type"] == "websocket" else response
        await app(scope, receive, send)


def build_app(root: Path, is_persistent: bool) -> ASGIApp:
    """Prefect's application, mounted below the reports' routes if `is_persistent`."""
    prefect_app = create_prefect_app(is_persistent)
    run_lifespan: Any = prefect_app.router.lifespan_context
    app = Starlette(
        routes=[*(create_report_routes(root) if is_persistent else []), Mount("", prefect_app)],
        lifespan=lambda _: run_lifespan(prefect_app),  # Starlette skips that of a mounted app
    )
    # Binding to loopback does not prevent DNS rebinding; checking the Host header does.
    return TrustedHostMiddleware(SameOriginMiddleware(app), allowed_hosts=[HOST, "localhost"])


def stop_with_parent(server: uvicorn.Server) -> None:
    """Stop `server` once standard input has closed and the task runs' events are recorded."""
    sys.stdin.read()
    wait_for_event_consumers(SHUTDOWN_TIMEOUT_SECONDS)
    server.should_exit = True


def main(directory: ServerDirectory, port: int, is_persistent: bool) -> None:
    with directory.create_process_lock():  # a killed run's server may still be exiting
        gc.disable()  # collecting while Prefect loads costs a fifth of the start-up
        prepare_database(directory)
        config = uvicorn.Config(
            build_app(directory.root, is_persistent),
            host=HOST,
            port=port,
            log_level="warning",
            timeout_graceful_shutdown=SHUTDOWN_TIMEOUT_SECONDS,
        )
        gc.freeze()
        gc.enable()
        server = uvicorn.Server(config)
        threading.Thread(target=stop_with_parent, args=[server], daemon=True).start()
        server.run()
    os._exit(0)  # everything is flushed, so skip the interpreter's slow teardown


if __name__ == "__main__":
    root, port, mode = sys.argv[1:]
    main(ServerDirectory(Path(root)), int(port), is_persistent=mode == "persistent")
