// Runs a converted model in onnxruntime with halfpixel's kernels, without Python.
//
//   c++ -std=c++17 run_model.cc -o run_model -I$ORT/include/onnxruntime/core/session -L$ORT/lib -lonnxruntime
//   LD_LIBRARY_PATH=$ORT/lib ./run_model libhalfpixel_ops.so model.onnx
//
// $ORT holds onnxruntime 1.18 or later. The model takes one float32 tensor of a fixed shape, and gives
// float32.
#include <onnxruntime_cxx_api.h>

#include <iostream>
#include <numeric>

int main(int argc, char** argv) try {
  if (argc != 3) {
    std::cerr << "usage: run_model LIBRARY MODEL\n";
    return 2;
  }
  Ort::Env environment;
  Ort::SessionOptions options;
  options.RegisterCustomOpsLibrary(argv[1]);  // The only line that is particular to halfpixel.
  Ort::Session session(environment, argv[2], options);

  Ort::AllocatorWithDefaultOptions allocator;
  const std::vector<int64_t> shape = session.GetInputTypeInfo(0).GetTensorTypeAndShapeInfo().GetShape();
  Ort::Value input = Ort::Value::CreateTensor<float>(allocator, shape.data(), shape.size());
  float* pixels = input.GetTensorMutableData<float>();
  const size_t count = input.GetTensorTypeAndShapeInfo().GetElementCount();
  for (size_t i = 0; i < count; ++i) pixels[i] = i % 256 / 255.0f;

  const auto input_name = session.GetInputNameAllocated(0, allocator);
  const auto output_name = session.GetOutputNameAllocated(0, allocator);
  const char* input_names[] = {input_name.get()};
  const char* output_names[] = {output_name.get()};
  const auto outputs = session.Run(Ort::RunOptions(), input_names, &input, 1, output_names, 1);

  const float* values = outputs[0].GetTensorData<float>();
  const size_t size = outputs[0].GetTensorTypeAndShapeInfo().GetElementCount();
  std::cout << output_names[0] << ": " << size << " values, sum "
            << std::accumulate(values, values + size, 0.0) << "\n";
  return 0;
} catch (const Ort::Exception& error) {
  std::cerr << error.what() << "\n";
  return 1;
}
