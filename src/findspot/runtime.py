"""The one place that starts ONNX Runtime: telemetry off, and on a GPU when the graph suits one."""

from __future__ import annotations

import logging
import os
import re
import threading
import weakref
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from onnxruntime import InferenceSession

CPU = "CPUExecutionProvider"
_CUDA, _DIRECT_ML = "CUDAExecutionProvider", "DmlExecutionProvider"
_GPU_PROVIDERS = (_CUDA, "MIGraphXExecutionProvider", _DIRECT_ML)

_INT8_OPERATOR = re.compile(
    rb'"[\x0b-\x15](?:(?:Dynamic)?Quantize(?:Linear|MatMul)|QLinear(?:Conv|MatMul)|(?:Conv|MatMul)Integer)'
)
"""A node's ``op_type`` as the file stores it: field 4, a length, and the name. The base install has no parser."""

_sessions: weakref.WeakSet[InferenceSession] = weakref.WeakSet()
_direct_ml = threading.Lock()
"""DirectML allows one caller at a time, and its sessions share an allocator."""

_log = logging.getLogger(__name__)


def onnx_runtime() -> ModuleType:
    """Import ONNX Runtime, which reads its telemetry switch during the import."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    return onnxruntime


def usable_cores() -> int:
    """The cores this process may run on, which in a container can be fewer than the machine's."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class ProcessSetting:
    """A context that changes the whole process, shared by threads: the first in enters it, the last out leaves it."""

    def __init__(self, change: Callable[[], AbstractContextManager[Any]]) -> None:
        self._change, self._changed = change, ExitStack()
        self._lock, self._holders = threading.Lock(), 0

    @contextmanager
    def __call__(self) -> Iterator[None]:
        with self._lock:
            if not self._holders:
                self._changed.enter_context(self._change())
            self._holders += 1
        try:
            yield
        finally:
            with self._lock:
                self._holders -= 1
                if not self._holders:
                    self._changed.close()


def gpu_providers() -> list[str]:
    """The installed GPU providers, best first."""
    installed = onnx_runtime().get_available_providers()
    return [name for name in _GPU_PROVIDERS if name in installed]


def open_session(model: Path | bytes, *, threads: int | None = None, gpu: bool = True) -> InferenceSession:
    """Load an ONNX model, whose ``run`` may be called from several threads.

    An int8 graph stays on the CPU: a GPU provider would copy its tensors back and forth around every
    operator that it lacks. ``session.get_providers()[0]`` says what runs it.
    """
    ort = onnx_runtime()
    options = ort.SessionOptions()
    options.intra_op_num_threads = threads or usable_cores()
    options.log_severity_level = 3
    # Workers that spin on after a run would take the cores from decoding.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    providers = gpu_providers() if gpu else []
    if providers and _INT8_OPERATOR.search(model if isinstance(model, bytes) else model.read_bytes()):
        if isinstance(model, Path):
            _log.info("%s is int8, so it runs on the CPU: `findspot export` makes one for a GPU", model.name)
        providers = []
    if _CUDA in providers and hasattr(ort, "preload_dlls"):
        ort.preload_dlls()
    if _DIRECT_ML in providers:
        options.enable_mem_pattern = False
        options.execution_mode = ort.ExecutionMode.ORT_SEQUENTIAL
    session = ort.InferenceSession(model, options, providers=[*providers, CPU])
    if _DIRECT_ML in providers:
        session.run = _one_at_a_time(session.run)
    _sessions.add(session)
    return session


def _one_at_a_time(run: Callable[..., Any]) -> Callable[..., Any]:
    def locked(*arguments: Any, **options: Any) -> Any:
        with _direct_ml:
            return run(*arguments, **options)

    return locked


def _keep_inherited_sessions() -> None:
    """A forked child has the sessions but not their threads, for which closing one would wait forever."""
    if _sessions:
        import ctypes

        for session in _sessions:  # A reference that nothing owns also outlasts the interpreter's shutdown.
            ctypes.pythonapi.Py_IncRef(ctypes.py_object(session))


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_keep_inherited_sessions)
