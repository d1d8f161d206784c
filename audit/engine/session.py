"""Joins a Ray cluster, or starts a private one that talks to nothing outside this machine."""

import logging
import os
import secrets
import site
import socket
import tempfile
import warnings
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import psutil
import ray

from audit.engine.internals import private_instance
from audit.engine.machine import QUIET, exit_on_terminate
from audit.engine.watchdog import watched
from audit.errors import InputError

_PACKAGE = str(Path(__file__).parents[1])
_SUBMIT = "use `ray job submit --working-dir . -- python jobs/full_audit.py ...`"
_LONGEST_TEMPORARY = 30
_LOGGERS = ("ray", "ray.data", "ray.tune", "ray.train")
# Ray's clients outlive a session, so every session of one process must use the same token.
_TOKEN = secrets.token_hex(32)


@contextmanager
def ray_session(address: str | None = None) -> Iterator[None]:
    """A session that the caller has open is used, and left open."""
    with _environment(QUIET), _quiet_logs(), ExitStack() as stack:
        if not ray.is_initialized():
            address = address or os.environ.get("RAY_ADDRESS") or "local"
            stack.enter_context(exit_on_terminate())  # first, to restore the caller's handler
            stack.enter_context(_embedded() if address == "local" else _joined(address))
            stack.enter_context(exit_on_terminate())  # and again, over Ray's
        yield


@contextmanager
def _joined(address: str) -> Iterator[None]:
    _require_reachable(address)
    # A job's code is on the workers already. Any other driver brings the package along.
    shipped = None if "RAY_JOB_CONFIG_JSON_ENV_VAR" in os.environ else {"py_modules": [_PACKAGE]}
    try:
        ray.init(address, runtime_env=shipped, log_to_driver=False, configure_logging=False)
    except (ConnectionError, RuntimeError, ray.exceptions.AuthenticationError) as error:
        raise InputError(
            f"Cannot join the Ray cluster at {address} ({error}). Check RAY_AUTH_TOKEN, and run on "
            f"one of its nodes with the same Ray and Python, or {_SUBMIT}."
        ) from error
    try:
        yield
    finally:
        ray.shutdown()


def _require_reachable(address: str) -> None:
    """Ray itself would keep trying for minutes."""
    if "://" in address:
        raise InputError(
            f"A driver cannot join {address}: Ray Data works through neither the dashboard nor Ray "
            f"Client. Give --address the head's host:port or auto, or {_SUBMIT}."
        )
    if address == "auto":
        return
    host, _, port = address.rpartition(":")
    try:
        socket.create_connection((host.strip("[]"), int(port)), timeout=10).close()
    except (OSError, ValueError, OverflowError) as error:
        raise InputError(
            f"No Ray cluster answers at {address} ({error}). Give --address the head's host:port, "
            "or local for a Ray of the run's own."
        ) from error


@contextmanager
def _embedded() -> Iterator[None]:
    cache = os.environ.get("XDG_CACHE_HOME") or str(Path.home() / ".cache")
    settings = {
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # loopback only, on Linux too
        "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",
        "RAY_AUTH_MODE": "token",
        "RAY_AUTH_TOKEN": _TOKEN,
        "RAY_TMPDIR": _short_temporary_folder(),
        # Workers inherit the private home below, and must not fill a cache that ends with it.
        "XDG_CACHE_HOME": cache,
        "PYTHONUSERBASE": site.getuserbase(),
    }
    earlier = set(psutil.Process().children(recursive=True))
    with ExitStack() as stack:
        home = stack.enter_context(tempfile.TemporaryDirectory(prefix="audit-"))
        _furnish(Path(home))
        stack.enter_context(_environment(settings))
        stack.enter_context(private_instance())
        stack.callback(_stop, earlier)
        with _environment({"HOME": home}):
            ray.init(
                address="local",
                num_cpus=_allowed_cpus(),
                include_dashboard=False,
                log_to_driver=False,
                configure_logging=False,
            )
        stack.enter_context(watched(_started_since(earlier), home))
        yield


def _furnish(home: Path) -> None:
    """Like the user's own home, where the cloud libraries look for their credentials."""
    # Ray asks three cloud-metadata addresses at start-up unless this file is in its home.
    (home / "ray_bootstrap_config.yaml").write_text("{}")
    for entry in Path.home().glob(".*"):
        if entry.name != ".ray":  # it may hold another cluster's token
            (home / entry.name).symlink_to(entry)


def _short_temporary_folder() -> str:
    """Ray's sockets lie deep in it, and a socket's path has at most about a hundred bytes."""
    named = os.environ.get("RAY_TMPDIR")
    for folder in [named] if named else [tempfile.gettempdir(), "/tmp"]:
        if len(os.fsencode(folder)) <= _LONGEST_TEMPORARY and (named or os.access(folder, os.W_OK)):
            return folder
    raise InputError(
        f"Ray's sockets need a folder whose path has at most {_LONGEST_TEMPORARY} bytes. Set "
        "RAY_TMPDIR to one."
    )


def _allowed_cpus() -> int | None:
    """Ray sees container limits, but not a restriction by taskset or a batch scheduler."""
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else None
    return allowed if allowed != os.cpu_count() else None


def _started_since(earlier: set[psutil.Process]) -> list[psutil.Process]:
    """Ray's own processes."""
    started = []
    for child in set(psutil.Process().children()) - earlier:
        with suppress(psutil.Error):
            if any(f"{os.sep}ray{os.sep}" in word for word in child.cmdline()[:3]):
                started += [child, *child.children(recursive=True)]
    return started


def _stop(earlier: set[psutil.Process]) -> None:
    """Ray's shutdown returns while its workers are still dying, or were never told to."""
    started = _started_since(earlier)
    try:
        ray.shutdown()
    finally:
        for process in started:
            with suppress(psutil.Error):
                process.kill()
        psutil.wait_procs(started, timeout=2)


@contextmanager
def _environment(values: Mapping[str, str]) -> Iterator[None]:
    before = {name: os.environ.get(name) for name in values}
    os.environ.update(values)
    try:
        yield
    finally:
        for name, value in before.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value


@contextmanager
def _quiet_logs() -> Iterator[None]:
    """Failures reach the caller as exceptions, and Ray's processes keep their own log files."""
    levels = {logger: logger.level for logger in map(logging.getLogger, _LOGGERS)}
    hush()
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module=r"ray\b")
            yield
    finally:
        for logger, level in levels.items():
            logger.setLevel(level)


def hush() -> None:
    """To be repeated after importing a library of Ray's, since that sets its logger's level."""
    for name in _LOGGERS:
        logging.getLogger(name).setLevel(logging.CRITICAL)
