// Runs an .armnn file on Arm NN's CpuRef backend, since pyarmnn has no deserializer.
//
// Arguments: FILE INPUTS OUTPUTS. Input i is read from FILE.in<i>, output i written to FILE.out<i>.
#include <armnn/ArmNN.hpp>
#include <armnnDeserializer/IDeserializer.hpp>
#include <fstream>
#include <list>

namespace {

void Run(armnn::IRuntime& runtime, const std::string& path, int input_count, int output_count) {
  std::ifstream file(path, std::ios::binary);
  const auto network = armnnDeserializer::IDeserializer::Create()->CreateNetworkFromBinary(file);
  armnn::NetworkId id;
  runtime.LoadNetwork(id, armnn::Optimize(*network, {"CpuRef"}, runtime.GetDeviceSpec()));

  std::list<std::vector<char>> input_bytes, output_bytes;
  armnn::InputTensors inputs;
  armnn::OutputTensors outputs;
  for (int i = 0; i < input_count; ++i) {
    const armnn::TensorInfo info = runtime.GetInputTensorInfo(id, i);
    input_bytes.emplace_back(info.GetNumBytes());
    std::ifstream(path + ".in" + std::to_string(i), std::ios::binary)
        .read(input_bytes.back().data(), info.GetNumBytes());
    inputs.emplace_back(i, armnn::ConstTensor(info, input_bytes.back().data()));
  }
  for (int i = 0; i < output_count; ++i) {
    const armnn::TensorInfo info = runtime.GetOutputTensorInfo(id, i);
    output_bytes.emplace_back(info.GetNumBytes());
    outputs.emplace_back(i, armnn::Tensor(info, output_bytes.back().data()));
  }
  if (runtime.EnqueueWorkload(id, inputs, outputs) != armnn::Status::Success)
    throw armnn::Exception("it failed");
  int index = 0;
  for (const auto& bytes : output_bytes) {
    std::ofstream(path + ".out" + std::to_string(index++), std::ios::binary)
        .write(bytes.data(), bytes.size());
  }
}

}  // namespace

int main(int, char** arguments) {
  Run(*armnn::IRuntime::Create({}), arguments[1], std::stoi(arguments[2]), std::stoi(arguments[3]));
}
