"""The route that hooks post to. Any status but 200 sends the hook to the spool."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from backtrail.memory.facade import Memory

# Their own threads, so that no number of searches keeps a hook waiting.
_THREADS = ThreadPoolExecutor(4, "hook")


async def hook(request: Request) -> Response:
    memory: Memory = request.app.state.memory
    body = await request.body()
    if not memory.make_way_for_a_hook():
        return Response(status_code=503)
    loop = asyncio.get_running_loop()
    return Response(await loop.run_in_executor(_THREADS, memory.answer_hook, body))


ROUTES = [Route("/hook", hook, methods=["POST"])]
