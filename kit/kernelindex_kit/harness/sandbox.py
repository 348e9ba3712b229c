"""Bubblewrap: no network, no other processes, and a read-only view of the system and of Python alone."""

import os
import shutil
import site
import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path

import kernelindex_kit

_KIT = Path(kernelindex_kit.__path__[0])
_SYSTEM = ["/usr", "/bin", "/sbin", "/lib", "/lib64", "/sys"]
# The rest of /etc may hold the runner's token and broker password.
_SETTINGS = ["alternatives", "group", "ld.so.cache", "ld.so.conf", "ld.so.conf.d", "os-release", "passwd"]
# As PyTorch does on a GPU. Otherwise a CPU kernel's time is mostly page faults, and varies tenfold from call to call.
KEEP_FREED_MEMORY = {"MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": str(1 << 40)}
SCRATCH_FOLDERS = ("/tmp", "/dev/shm")
SCRATCH_BYTES = 2 << 30
# They hold only inside the sandbox's own user namespace. A job gives them up before any of its code is read.
_CAPABILITIES_TO_ISOLATE = ("CAP_SYS_ADMIN", "CAP_SETPCAP")
_TOOLKIT_VARIABLES = ("CUDA_HOME", "CUDA_PATH", "CUTLASS_DIR")
_SEARCH_PATH_VARIABLES = ("LD_LIBRARY_PATH", "LIBRARY_PATH", "CPATH", "TRITON_LIBCUDA_PATH")
_BUILD_VARIABLES = ("PATH", "CC", "CXX", "TORCH_CUDA_ARCH_LIST")
_DEVICE_VARIABLES = ("CUDA_VISIBLE_DEVICES", "CUDA_DEVICE_ORDER")
_INHERITED = _TOOLKIT_VARIABLES + _SEARCH_PATH_VARIABLES + _BUILD_VARIABLES + _DEVICE_VARIABLES


def sandbox_problem() -> str:
    """Why this machine cannot make the sandbox, or "" when it can."""
    if not shutil.which("bwrap"):
        return "bubblewrap is not installed."
    done = _probe("-c", "import kernelindex_kit", isolating=False)
    return f"bubblewrap cannot start Python: {done.stderr.strip()}" if done.returncode else ""


def can_isolate_jobs() -> bool:
    """Some systems let bubblewrap make namespaces, but not the programs that it starts."""
    return _probe("-m", "kernelindex_kit.harness.isolation", isolating=True).returncode == 0


def _probe(*arguments: str, isolating: bool) -> subprocess.CompletedProcess[str]:
    """Runs Python with these arguments in a sandbox."""
    command = [*sandbox_command(hidden=(), gpu=False, isolating=isolating), sys.executable, "-P", *arguments]
    return subprocess.run(command, env=child_variables("/tmp"), capture_output=True, text=True, check=False)


def sandbox_command(*, hidden: Iterable[Path], gpu: bool, isolating: bool = False) -> list[str]:
    """What to put before a command. Killing it kills every process inside."""
    command = ["bwrap", "--unshare-all", "--die-with-parent", "--new-session", "--cap-drop", "ALL"]
    if isolating:
        # `--unshare-all` only tries for a user namespace. Without one, the capabilities would be the host's.
        command.append("--unshare-user")
        for capability in _CAPABILITIES_TO_ISOLATE:
            command += ["--cap-add", capability]
    command += ["--proc", "/proc", "--dev", "/dev"]
    if not isolating:
        # An isolated job mounts a /proc of its own, and covers these there.
        for path in host_controls():
            command += ["--ro-bind", str(path), str(path)]
    for folder in SCRATCH_FOLDERS:
        command += ["--size", str(SCRATCH_BYTES), "--tmpfs", folder]
    visible = visible_paths()
    for path in visible:
        command += ["--ro-bind", str(path), str(path)]
    if gpu:
        for node in sorted(Path("/dev").glob("nvidia*")):
            command += ["--dev-bind", str(node), str(node)]
    for secret in hidden:
        if secret.exists():
            command += _hiding(secret.resolve(), visible)
    return [*command, "--remount-ro", "/dev", "--remount-ro", "/", "--chdir", "/tmp", "--"]


def host_controls() -> list[Path]:
    """The parts of /proc through which the user root could change the host, even without any capability."""
    if os.getuid() != 0:
        return []
    entries = [path for path in Path("/proc").iterdir() if not path.name.isdecimal() and not path.is_symlink()]
    return sorted(path for path in entries if path.is_dir() or path.name == "sysrq-trigger")


def _hiding(secret: Path, visible: list[Path]) -> list[str]:
    """The options that cover a secret wherever the sandbox would show it."""
    options = []
    for path in visible:
        if not secret.is_relative_to(path.resolve()):
            continue
        inside = str(path / secret.relative_to(path.resolve()))
        if secret.is_dir():
            options += ["--tmpfs", inside, "--remount-ro", inside]
        else:
            options += ["--ro-bind", os.devnull, inside]
    return options


def child_variables(home: str) -> dict[str, str]:
    """A child's whole environment. It inherits no secret, and nothing that changes PyTorch's precision."""
    variables = {name: os.environ[name] for name in _INHERITED if name in os.environ}
    # Inline CUDA needs ninja, which may lie beside Python.
    variables["PATH"] = f"{Path(sys.executable).parent}:{variables.get('PATH', os.defpath)}"
    roots = os.pathsep.join(map(str, [*_added_packages(), _KIT.parent]))
    variables |= {"HOME": home, "TMPDIR": home, "USER": "kernelindex", "LANG": "C.UTF-8", "PYTHONPATH": roots}
    return variables | KEEP_FREED_MEMORY | {"PYTHONUSERBASE": site.getuserbase(), "PYTHONUNBUFFERED": "1"}


def _added_packages() -> list[Path]:
    """What `pip install --target` made. Other folders on PYTHONPATH, such as a checkout, may hold secrets."""
    folders = [Path(folder).absolute() for folder in os.environ.get("PYTHONPATH", "").split(os.pathsep) if folder]
    return [folder for folder in folders if any(folder.glob("*.dist-info"))]


def visible_paths() -> list[Path]:
    """Those that exist, without any that lies inside another."""
    system = [Path(folder) for folder in _SYSTEM]
    settings = [Path("/etc", name) for name in _SETTINGS]
    wanted = {*system, *settings, *_python_paths(), *_toolkit_paths(), _KIT}
    paths = {path for path in wanted if path.is_absolute() and os.access(path, os.F_OK)}
    return sorted(path for path in paths if paths.isdisjoint(path.parents))


def _python_paths() -> list[Path]:
    # An installation's parts and not its prefix, which may be a home directory.
    prefixes = (sys.prefix, sys.base_prefix, Path(sys.executable).resolve().parents[1])
    parts = ("bin", "include", "lib", "lib64", "libexec", "pyvenv.cfg")
    installation = [Path(prefix, part) for prefix in prefixes for part in parts]
    packages = [Path(folder) for folder in sys.path if folder.endswith(("site-packages", "dist-packages"))]
    return installation + packages + _added_packages()


def _toolkit_paths() -> list[Path]:
    """CUDA's toolkit, and the folders on the compilers' search paths that are named like libraries or headers."""
    paths = [Path(os.environ[name]) for name in _TOOLKIT_VARIABLES if name in os.environ]
    for name in _SEARCH_PATH_VARIABLES:
        for folder in map(Path, os.environ.get(name, "").split(os.pathsep)):
            if "lib" in folder.name or folder.name in ("include", "stubs"):
                paths.append(folder)
    return paths
