// ImageModel for Node.js, whose onnxruntime package cannot load a library of custom ops.
// It exports load(libraryPath, modelPath), which returns a function from a Buffer to a Float32Array.
#include <node_api.h>

#include <algorithm>

#include "image_model.h"

namespace {

void Require(bool condition, const char* message) {
  if (!condition) throw std::runtime_error(message);
}

std::filesystem::path PathOf(napi_env env, napi_value value) {
  size_t size = 0;
  Require(napi_get_value_string_utf8(env, value, nullptr, 0, &size) == napi_ok, "a path must be a string");
  std::string text(size, '\0');
  napi_get_value_string_utf8(env, value, text.data(), size + 1, nullptr);
  return std::filesystem::u8path(text);
}

napi_value Run(napi_env env, napi_callback_info call) try {
  napi_value file, buffer, result;
  size_t count = 1, size = 0;
  void *model, *data;
  napi_get_cb_info(env, call, &count, &file, nullptr, &model);
  Require(napi_get_buffer_info(env, file, &data, &size) == napi_ok, "the image file must be a Buffer");

  const auto values = static_cast<ImageModel*>(model)->Run(static_cast<uint8_t*>(data), size);
  Require(napi_create_arraybuffer(env, values.size() * sizeof(float), &data, &buffer) == napi_ok,
          "out of memory");
  std::copy(values.begin(), values.end(), static_cast<float*>(data));
  napi_create_typedarray(env, napi_float32_array, values.size(), buffer, 0, &result);
  return result;
} catch (const std::exception& error) {
  napi_throw_error(env, nullptr, error.what());
  return nullptr;
}

napi_value Load(napi_env env, napi_callback_info call) try {
  napi_value paths[2], run;
  size_t count = 2;
  napi_get_cb_info(env, call, &count, paths, nullptr, nullptr);

  auto* model = new ImageModel(PathOf(env, paths[0]), PathOf(env, paths[1]));
  napi_create_function(env, "run", NAPI_AUTO_LENGTH, Run, model, &run);
  const auto release = [](auto, void* data, void*) { delete static_cast<ImageModel*>(data); };
  napi_add_finalizer(env, run, model, release, nullptr, nullptr);
  return run;
} catch (const std::exception& error) {
  napi_throw_error(env, nullptr, error.what());
  return nullptr;
}

}  // namespace

NAPI_MODULE_INIT() {
  napi_value load;
  napi_create_function(env, "load", NAPI_AUTO_LENGTH, Load, nullptr, &load);
  napi_set_named_property(env, exports, "load", load);
  return exports;
}
