"""tf2onnx converts the graph, except for the ops that ops/ takes over."""
