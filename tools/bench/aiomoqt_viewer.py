"""A viewer built on aiomoqt, over WebTransport.

Usage: aiomoqt_viewer.py URL TRACK...

For each Object of the namespace "bench" it prints the track, the publisher's stamp, the time of arrival in
milliseconds since the epoch, and the payload's length.
"""

import asyncio
import struct
import sys
import time
from functools import partial
from urllib.parse import urlsplit

from aiomoqt.client import MOQTClient
from aiomoqt.track import SubscribedTrack


def note(track, message, *_):
    if message.payload:
        (written,) = struct.unpack_from(">d", message.payload)
        print(track, written, time.time() * 1000, len(message.payload), flush=True)


async def watch(address, *tracks):
    url = urlsplit(address)
    # The relay is on loopback, with a certificate that it has just made.
    client = MOQTClient(url.hostname, url.port, path=url.path, use_quic=False, verify_tls=False, supported_drafts=22)
    async with client.connect() as session:
        await session.client_session_init()
        for name in tracks:
            await SubscribedTrack(session, "bench", name, on_object=partial(note, name)).subscribe()
        print("subscribed", flush=True)
        await session.async_closed()


asyncio.run(watch(*sys.argv[1:]))
