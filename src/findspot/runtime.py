"""The one place that starts ONNX Runtime: telemetry off, on a GPU when one is installed."""

from __future__ import annotations

import os
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from onnxruntime import InferenceSession

CPU = "CPUExecutionProvider"
_GPU_PROVIDERS = ("CUDAExecutionProvider", "MIGraphXExecutionProvider", "DmlExecutionProvider")


def onnx_runtime() -> ModuleType:
    """Import ONNX Runtime, which reads its telemetry switch during the import."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    return onnxruntime


def usable_cores() -> int:
    """The cores this process may run on, which in a container can be fewer than the machine's."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def gpu_providers() -> list[str]:
    """The installed GPU providers, best first."""
    installed = onnx_runtime().get_available_providers()
    return [name for name in _GPU_PROVIDERS if name in installed]


def open_session(model: Path | bytes, *, threads: int | None = None, gpu: bool = True) -> InferenceSession:
    """Load an ONNX model. ``session.get_providers()[0]`` says what runs it."""
    ort = onnx_runtime()
    options = ort.SessionOptions()
    options.intra_op_num_threads = threads or usable_cores()
    options.log_severity_level = 3
    # Workers that spin on after a run would take the cores from decoding.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    providers = gpu_providers() if gpu else []
    if "CUDAExecutionProvider" in providers and hasattr(ort, "preload_dlls"):
        ort.preload_dlls()
    return ort.InferenceSession(model, options, providers=[*providers, CPU])
