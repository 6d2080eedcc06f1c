"""Commands that run another as if the machine lacked a way to confine programs."""

import ctypes
import sys

_CREATE_RULESET = 444

# A user namespace that may hold no other.
WITHOUT_NAMESPACES = (
    "unshare",
    "-Ur",
    "sh",
    "-c",
    'echo 0 > /proc/sys/user/max_user_namespaces; exec "$@"',
    "-",
)
WITHOUT_LANDLOCK = (
    sys.executable,
    "-c",
    f"""
import ctypes, errno, os, sys
seccomp = ctypes.CDLL("libseccomp.so.2")
seccomp.seccomp_init.restype = ctypes.c_void_p
allowing, failing = 0x7FFF0000, 0x50000 | errno.ENOSYS
rules = ctypes.c_void_p(seccomp.seccomp_init(allowing))
assert seccomp.seccomp_rule_add(rules, failing, {_CREATE_RULESET}, 0) == seccomp.seccomp_load(rules) == 0
os.execvp(sys.argv[1], sys.argv[1:])
""",
)


def landlock_version():
    return ctypes.CDLL(None).syscall(_CREATE_RULESET, None, 0, 1)
