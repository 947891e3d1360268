"""The model: what it holds, its ONNX file, and the recognizer that runs it."""
