"""Hands a job to the standby process, which has already imported what the job needs.

Imports take a third of a second, and a search is dozens of short jobs. So this module imports next
to nothing. Without a standby process, as on a cluster's node, a job runs by itself.
"""

import os
import pickle
import socket
import sys

ADDRESS = "BURNISH_STANDBY"
STREAMS = [0, 1, 2]
BEGUN, SUCCEEDED = b"b", b"s"


def hand_over() -> None:
    """The first thing that a script does. It returns only if the script must go on by itself."""
    address = os.environ.pop(ADDRESS, None)
    with socket.socket(socket.AF_UNIX) as standby:
        if not address or standby.connect_ex(f"\0{address}"):
            return
        try:
            socket.send_fds(standby, [b"."], STREAMS)
            standby.sendall(pickle.dumps((sys.executable, sys.argv[0], dict(os.environ))))
            has_begun = standby.recv(1) == BEGUN
        except ConnectionError:
            return
        if has_begun:
            os._exit(0 if standby.recv(1) == SUCCEEDED else 1)
