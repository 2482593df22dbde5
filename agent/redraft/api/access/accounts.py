"""Which account of this machine holds the other end of a TCP connection."""

import asyncio
import ipaddress
import os
import socket
import struct
import sys
from collections import deque
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import psutil

End = tuple[str, int]
NOBODY = -1

# Linux's sock_diag(7): a netlink header, then an inet_diag_req_v2 or an inet_diag_msg.
_NETLINK_SOCK_DIAG, _SOCK_DIAG_BY_FAMILY, _REQUEST = 4, 20, 1
_HEADER = struct.Struct("=IHH8x")
_ANY_STATE, _ANY_COOKIE = 0xFFFFFFFF, b"\xff" * 8
_PORTS_AT, _UID_AND_INODE_AT = 20, 80

# Its own thread, because the loop's may all be waiting for the history.
_searching = ThreadPoolExecutor(1, "accounts")
_recent_callers: deque[int] = deque(maxlen=8)


async def is_own_account(client: End, server: End) -> bool:
    """Nothing is remembered by port, since the next connection from a port may be anyone's."""
    if (uid := socket_uid(client, server)) is not None:
        return uid == os.geteuid()
    loop = asyncio.get_running_loop()
    return await loop.run_in_executor(_searching, held_by_own_process, client, server)


def socket_uid(client: End, server: End) -> int | None:
    """The owner of the client's socket, or None where the kernel doesn't say.

    This looks up one socket, where /proc/net/tcp would walk all of them for every request.
    """
    if sys.platform != "linux":
        return None
    source, target = _address(client[0]), _address(server[0])
    family = socket.AF_INET if source.version == 4 else socket.AF_INET6
    ends = struct.pack("!HH16s16s4x", client[1], server[1], source.packed, target.packed)
    query = struct.pack("=BB2xI", family, socket.IPPROTO_TCP, _ANY_STATE) + ends + _ANY_COOKIE
    header = _HEADER.pack(_HEADER.size + len(query), _SOCK_DIAG_BY_FAMILY, _REQUEST)
    try:
        with socket.socket(socket.AF_NETLINK, socket.SOCK_DGRAM, _NETLINK_SOCK_DIAG) as kernel:
            kernel.send(header + query)
            reply = kernel.recv(4096, socket.MSG_DONTWAIT)
    except OSError:
        return None
    if _HEADER.unpack_from(reply)[1] != _SOCK_DIAG_BY_FAMILY:
        return None
    uid, inode = struct.unpack_from("=II", reply, _UID_AND_INODE_AT)
    # A closed socket is reported as root's, and a listener on its port in place of a missing one.
    is_open = inode and reply[_PORTS_AT : _PORTS_AT + 4] == ends[:4]
    return uid if is_open else NOBODY


def held_by_own_process(client: End, server: End) -> bool:
    """macOS shows an account only its own processes' sockets, so each of those is asked."""
    account = psutil.Process().username()
    wanted = [(_address(host), port) for host, port in (client, server)]

    def holds(pid: int) -> bool:
        with suppress(psutil.Error):
            process = psutil.Process(pid)
            return process.username() == account and any(
                [(_address(end.ip), end.port) for end in (each.laddr, each.raddr) if end] == wanted
                for each in process.net_connections("tcp")
            )
        return False

    # A browser calls again and again, and a script is likely to be among the newest processes.
    if any(map(holds, _recent_callers)):
        return True
    caller = next(filter(holds, reversed(psutil.pids())), None)
    if caller is not None:
        _recent_callers.appendleft(caller)
    return caller is not None


def _address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address:
    address = ipaddress.ip_address(host)
    return getattr(address, "ipv4_mapped", None) or address
