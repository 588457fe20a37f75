"""The floor for a hook: a Starlette route that appends the body to a file, with one fsync for all waiting requests.

Run as `python -m benchmarks.bare_route PORT FILE`.
"""

import asyncio
import os
import sys

import uvicorn
from starlette.applications import Starlette
from starlette.responses import JSONResponse
from starlette.routing import Route


def bare_app(path):
    descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND)
    waiting, writers = [], []

    def append(lines):
        os.write(descriptor, lines)
        os.fsync(descriptor)

    async def write_waiting():
        while batch := waiting.copy():
            waiting.clear()
            await asyncio.to_thread(append, b"".join(line for line, _ in batch))
            for _, written in batch:
                written.set_result(None)
        writers.clear()

    async def take(request):
        written = asyncio.get_running_loop().create_future()
        line = await request.body() + b"\n"
        waiting.append((line, written))
        if not writers:
            writers.append(asyncio.create_task(write_waiting()))
        await written
        return JSONResponse({"status": "RECEIVED"}, 202)

    async def health(_):
        return JSONResponse({"status": "ok"})

    return Starlette(routes=[Route("/hook", take, methods=["POST"]), Route("/healthz", health)])


if __name__ == "__main__":
    uvicorn.run(bare_app(sys.argv[2]), port=int(sys.argv[1]), access_log=False, log_level="error")
