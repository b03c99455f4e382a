"""A publisher or subscriber of lines, built on aiomoqt.

Usage: aiomoqt_peer.py version | drafts | (announce | publish | subscribe) URL DRAFT NAMESPACE TRACK

A publisher takes lines of "GROUP OBJECT HEX" on standard input, and a subscriber prints them.
"""

import asyncio
import sys
from importlib.metadata import version
from urllib.parse import urlsplit

from aiomoqt.client import MOQTClient
from aiomoqt.track import PublishedTrack, SubscribedTrack
from aiomoqt.types import MOQTDraft


def say(*words):
    print(*words, flush=True)


async def read_line():
    return (await asyncio.to_thread(sys.stdin.readline)).strip()


class LineTrack(PublishedTrack):
    async def produce(self, out):
        say("producing")
        while line := await read_line():
            group, number, payload = line.split()
            await out.write(int(group), int(number), bytes.fromhex(payload), group_start=number == "0")


async def publish(session, namespace, name, announce):
    if not announce:
        # aiomoqt 0.13.3 sends no PUBLISH_DONE for Request ID 0, so another request takes that ID.
        await session.publish_namespace(namespace="unused", wait_response=True)
    track = LineTrack(session, namespace, name)
    await track.publish(announce_namespace=announce, publish_track=not announce)
    say("ready")
    await session.async_closed()


async def subscribe(session, namespace, name):
    def on_object(message, _size, _time, group, _subgroup):
        if message.payload:
            say(group, message.object_id, bytes(message.payload).hex())

    track = SubscribedTrack(session, namespace, name, on_object=on_object)
    await track.subscribe()
    say("ready")
    await track.wait_closed()
    say("done", track.publish_done and int(track.publish_done.status_code))


async def run(role, address, draft, namespace, name):
    url = urlsplit(address)
    # The relay is on loopback, with a certificate that it has just made.
    client = MOQTClient(
        url.hostname,
        url.port,
        path=url.path,
        use_quic=url.scheme == "moqt",
        verify_tls=False,
        supported_drafts=int(draft),
    )
    async with client.connect() as session:
        await session.client_session_init()
        if role == "subscribe":
            await subscribe(session, namespace, name)
        else:
            await publish(session, namespace, name, announce=role == "announce")


if sys.argv[1] == "version":
    say(version("aiomoqt"))
elif sys.argv[1] == "drafts":
    say(*(int(draft) for draft in MOQTDraft))
else:
    asyncio.run(run(*sys.argv[1:]))
