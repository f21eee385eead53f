"""Takes from LAFS's own code what Windows or macOS lacks, in each process with this folder on its path.

The dependencies keep everything, since they choose their calls by the real platform.
"""

import builtins
import os
import signal
import sys
import warnings
from pathlib import Path
from types import ModuleType

import psutil

ABSENT_MODULES = {"fcntl", "grp", "posix", "pty", "pwd", "resource", "syslog", "termios"}
ABSENT_NAMES = {
    os: "O_CLOEXEC O_DIRECTORY O_NONBLOCK WNOHANG chown fchmod fork geteuid getloadavg getpgid getuid killpg "
    "memfd_create mkfifo nice posix_fadvise register_at_fork sched_getaffinity sched_setaffinity setpgid "
    "setpgrp setsid statvfs sysconf uname wait4",
    signal: "SIGALRM SIGCHLD SIGHUP SIGKILL SIGPIPE SIGQUIT SIGUSR1 alarm pthread_sigmask setitimer",
}
ABSENT_FOLDERS = ("/dev/", "/proc/", "/sys/")
FORBIDDEN_IN_FILE_NAMES = set('<>:"|?*')
# These act for their caller.
FILE_MODULES = {__name__, "contextlib", "ctypes", "os", "pathlib", "shutil", "tempfile"}


def is_lafs(module_name):
    return module_name.partition(".")[0] == "lafs"


def lafs_is_calling():
    frame = sys._getframe()
    while frame.f_back and frame.f_globals.get("__name__", "").partition(".")[0] in FILE_MODULES:
        frame = frame.f_back
    return is_lafs(frame.f_globals.get("__name__", ""))


def hide(module, names):
    def hidden(name):
        def get(self):
            if is_lafs(sys._getframe(1).f_globals.get("__name__", "")) or name not in vars(self):
                raise AttributeError(name)
            return vars(self)[name]

        return property(get, lambda self, value: vars(self).update({name: value}))

    module.__class__ = type("Module", (ModuleType,), {name: hidden(name) for name in names})


def import_portable(name, globals=None, locals=None, fromlist=(), level=0, original=builtins.__import__):
    if level == 0 and name in ABSENT_MODULES and is_lafs((globals or {}).get("__name__", "")):
        raise ModuleNotFoundError(f"No module named {name!r}", name=name)
    return original(name, globals, locals, fromlist, level)


def refuse_if_in_use(paths):
    """Windows neither renames nor removes a file that is open or mapped."""
    process = psutil.Process()
    for file in [*process.open_files(), *process.memory_maps()]:
        is_within = any(Path(file.path).is_relative_to(Path(path).absolute()) for path in paths)
        if is_within:
            raise PermissionError(f"{file.path} is in use")


def audit(event, arguments):
    if event == "open" and not isinstance(arguments[0], int) and lafs_is_calling():
        path = os.fsdecode(arguments[0])
        if path.startswith(ABSENT_FOLDERS) and path != os.devnull:
            raise FileNotFoundError(path)
        if FORBIDDEN_IN_FILE_NAMES.intersection(path):
            raise OSError(f"{path} is no valid name")
    elif event == "os.rename" and lafs_is_calling():
        refuse_if_in_use(arguments[:2])
    elif event in ("os.remove", "shutil.rmtree") and lafs_is_calling():
        refuse_if_in_use(arguments[:1])
    elif event == "ctypes.dlopen" and lafs_is_calling():
        raise OSError(f"There is no library {arguments[0]}")


for module, names in ABSENT_NAMES.items():
    hide(module, names.split())
builtins.__import__ = import_portable
sys.addaudithook(audit)
warnings.filterwarnings("ignore", category=EncodingWarning)
warnings.filterwarnings("error", category=EncodingWarning, module=r"lafs(\.|$)")
