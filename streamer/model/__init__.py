"""The model file: one ONNX graph, with its description in the metadata."""
