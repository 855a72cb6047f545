"""Runs a command under a seccomp filter that refuses one of io_uring's system calls, as Docker's refuses all three.

Usage: ERRNO[:CALL] COMMAND...   where CALL is setup (the default), enter or register.
"""

import ctypes
import os
import signal
import struct
import sys

CALLS = {"setup": 425, "enter": 426, "register": 427}
LOAD, JUMP_IF_EQUAL, RETURN = 0x20, 0x15, 0x06
ALLOW, ERRNO = 0x7FFF0000, 0x00050000
SET_NO_NEW_PRIVS, SET_SECCOMP, MODE_FILTER = 38, 22, 2

errno, _, call = sys.argv[1].partition(":")
steps = [(LOAD, 0, 0, 0), (JUMP_IF_EQUAL, 0, 1, CALLS[call or "setup"]), (RETURN, 0, 0, ERRNO | int(errno)), (RETURN, 0, 0, ALLOW)]
code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
program = struct.pack("HP", len(steps), ctypes.addressof(code))
prctl, zero = ctypes.CDLL(None).prctl, ctypes.c_ulong(0)
assert prctl(SET_NO_NEW_PRIVS, ctypes.c_ulong(1), zero, zero, zero) == 0
assert prctl(SET_SECCOMP, ctypes.c_ulong(MODE_FILTER), program, zero, zero) == 0
# Python ignores these two, and the command would inherit that.
for ignored in signal.SIGPIPE, signal.SIGXFSZ:
    signal.signal(ignored, signal.SIG_DFL)
os.execvp(sys.argv[2], sys.argv[2:])
