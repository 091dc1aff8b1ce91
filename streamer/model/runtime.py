"""The one place that imports ONNX Runtime, which sends telemetry unless told otherwise first."""

import os
from typing import Any

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import onnxruntime


def open_session(graph: bytes) -> Any:
    options = onnxruntime.SessionOptions()
    # Batches are small, and a pool of spinning threads would cost more than it saves.
    options.intra_op_num_threads = 1
    options.inter_op_num_threads = 1
    # Planning memory for each size of batch costs more than allocating it.
    options.enable_mem_pattern = False
    options.enable_cpu_mem_arena = False
    options.log_severity_level = 4  # fatal errors only
    # Its fallback would only try the same again, and says so on standard output.
    return onnxruntime.InferenceSession(
        graph, options, providers=["CPUExecutionProvider"], enable_fallback=False
    )
