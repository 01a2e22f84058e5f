// A model that takes an image file's bytes, as `convert --decode` writes it, and gives float32 values.
#pragma once

#include <onnxruntime_cxx_api.h>

#include <cstdint>
#include <filesystem>
#include <stdexcept>
#include <vector>

class ImageModel {
 public:
  ImageModel(const std::filesystem::path& library, const std::filesystem::path& model) {
    Ort::SessionOptions options;
    options.RegisterCustomOpsLibrary(library.c_str());  // The only line that is particular to halfpixel.
    session_ = Ort::Session(Environment(), model.c_str(), options);
  }

  // The first output. Several threads may call this at once.
  std::vector<float> Run(const uint8_t* file, size_t size) {
    const auto memory = Ort::MemoryInfo::CreateCpu(OrtDeviceAllocator, OrtMemTypeCPU);
    const int64_t length = size;
    const auto input = Ort::Value::CreateTensor(memory, const_cast<uint8_t*>(file), size, &length, 1);

    Ort::AllocatorWithDefaultOptions allocator;
    const auto input_name = session_.GetInputNameAllocated(0, allocator);
    const auto output_name = session_.GetOutputNameAllocated(0, allocator);
    const char *inputs[] = {input_name.get()}, *outputs[] = {output_name.get()};
    const auto results = session_.Run(Ort::RunOptions(), inputs, &input, 1, outputs, 1);

    const auto info = results[0].GetTensorTypeAndShapeInfo();
    if (info.GetElementType() != ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT) {
      throw std::runtime_error("the model's first output is not float32");
    }
    const float* values = results[0].GetTensorData<float>();
    return {values, values + info.GetElementCount()};
  }

 private:
  // It has to outlive every session.
  static Ort::Env& Environment() {
    static auto* const environment = new Ort::Env(ORT_LOGGING_LEVEL_FATAL);
    return *environment;
  }

  Ort::Session session_{nullptr};
};
