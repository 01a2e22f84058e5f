# make ORT=FOLDER builds the examples on Linux. FOLDER holds onnxruntime 1.18 or later, in include/ and lib/.
CXXFLAGS ?= -O2
FLAGS = -std=c++17 -isystem "$(ORT)/include" -isystem "$(ORT)/include/onnxruntime/core/session"

NODE_HEADERS ?= $(shell node -p 'path.join(process.execPath, "../../include/node")')
# The addon uses the runtime inside onnxruntime-node, which must be no older than the headers.
NODE_PACKAGE = $(shell node -p 'path.dirname(require.resolve("onnxruntime-node/package.json"))')
NODE_ORT = $(wildcard $(NODE_PACKAGE)/bin/napi-v*/linux/$(shell node -p process.arch))

all: run_file image_model.node

run_file: run_file.cc image_model.h
	$(CXX) $(CXXFLAGS) $(FLAGS) $< -o $@ -L"$(ORT)/lib" -lonnxruntime -Wl,-rpath,"$(ORT)/lib"

image_model.node: node_addon.cc image_model.h
	$(CXX) $(CXXFLAGS) $(FLAGS) -isystem "$(NODE_HEADERS)" -shared -fPIC $< -o $@ \
		"$(NODE_ORT)/libonnxruntime.so.1" -Wl,-rpath,"$(NODE_ORT)"
