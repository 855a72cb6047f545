"""Stands in for systemd's notify socket, a kind that Node cannot open: prints what is sent to the given path."""

import socket
import sys

with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as listener:
    listener.bind(sys.argv[1])
    print("listening", flush=True)
    while True:
        print(listener.recv(4096).decode().strip(), flush=True)
