// Offers every op of the registry to onnxruntime.
#include <algorithm>
#include <cstdio>
#include <deque>
#include <forward_list>
#include <map>
#include <mutex>

#include "host/process.h"
#include "kernels/vector_path.h"
#include "onnxruntime/c_api.h"
#include "ops/checks.h"
#include "ops/registry.h"

namespace halfpixel::ort {
namespace {

void Check(const Api& api, Status* status) {
  if (status == nullptr) return;
  const std::unique_ptr<Status, void (*)(Status*)> owner(status, api.ReleaseStatus);
  throw OpError(api.GetErrorMessage(status));
}

// Turns what `body` throws into a status, since no exception may reach the runtime.
template <typename Body>
Status* Guard(const Api& api, const char* subject, Body&& body) noexcept {
  char message[1024];
  try {
    body();
    return nullptr;
  } catch (const std::bad_alloc&) {
    std::snprintf(message, sizeof message, "%s: out of memory", subject);
  } catch (const std::exception& error) {
    std::snprintf(message, sizeof message, "%s: %s", subject, error.what());
  } catch (...) {
    std::snprintf(message, sizeof message, "%s: unknown error", subject);
  }
  return api.CreateStatus(kInvalidArgument, message);
}

class NodeAttributes final : public Attributes {
 public:
  NodeAttributes(const Api& api, const KernelInfo* info) : api_(api), info_(info) {}

  int64_t Int(const char* name) const override {
    int64_t value = 0;
    Require(api_.KernelInfoGetAttribute_int64(info_, name, &value), "int", name);
    return value;
  }

  float Float(const char* name) const override {
    float value = 0;
    Require(api_.KernelInfoGetAttribute_float(info_, name, &value), "float", name);
    return value;
  }

  std::string String(const char* name) const override {
    size_t size = 0;
    Require(api_.KernelInfoGetAttribute_string(info_, name, nullptr, &size), "string", name);
    std::string value(size, '\0');
    Check(api_, api_.KernelInfoGetAttribute_string(info_, name, value.data(), &size));
    value.resize(size - 1);  // The size counts a final zero.
    return value;
  }

 private:
  void Require(Status* status, const char* type, const char* name) const {
    if (status == nullptr) return;
    api_.ReleaseStatus(status);
    Fail("the ", type, " attribute ", name, " is missing");
  }

  const Api& api_;
  const KernelInfo* info_;
};

class RunContext final : public Context {
 public:
  RunContext(const Api& api, KernelContext* context) : api_(api), context_(context) {}

  std::vector<Tensor> Inputs() {
    size_t count = 0;
    Check(api_, api_.KernelContext_GetInputCount(context_, &count));
    std::vector<Tensor> inputs;
    inputs.reserve(count);
    for (size_t index = 0; index < count; ++index) inputs.push_back(Input(index));
    return inputs;
  }

  void ParallelFor(int64_t count, const std::function<void(int64_t)>& task) override {
    using Task = std::function<void(int64_t)>;
    const auto call = [](void* data, size_t index) { (*static_cast<const Task*>(data))(index); };
    Check(api_, api_.KernelContext_ParallelFor(context_, call, count, 0, const_cast<Task*>(&task)));
  }

 private:
  Tensor Input(size_t index) {
    Value* value = nullptr;
    Check(api_, api_.KernelContext_GetInput(context_, index, &value));
    if (value == nullptr) Fail("input ", index, " is missing");
    TypeAndShape* info = nullptr;
    Check(api_, api_.GetTensorTypeAndShape(value, &info));
    const std::unique_ptr<TypeAndShape, void (*)(TypeAndShape*)> owner(info,
                                                                       api_.ReleaseTensorTypeAndShapeInfo);

    Tensor tensor{};
    size_t rank = 0;
    Check(api_, api_.GetTensorElementType(info, &tensor.type));
    Check(api_, api_.GetDimensionsCount(info, &rank));
    tensor.shape.resize(rank);
    Check(api_, api_.GetDimensions(info, tensor.shape.data(), rank));
    tensor.data = tensor.type == ElementType::kString ? ReadStrings(value, tensor.shape) : Data(value);
    return tensor;
  }

  const std::string* ReadStrings(const Value* value, const Shape& shape) {
    size_t size = 0;
    Check(api_, api_.GetStringTensorDataLength(value, &size));
    std::string joined(size, '\0');
    const size_t count = ElementCount(shape);
    std::vector<size_t> offsets(count + 1, size);
    Check(api_, api_.GetStringTensorContent(value, joined.data(), size, offsets.data(), count));
    std::vector<std::string>& strings = strings_.emplace_front(count);
    for (size_t i = 0; i < count; ++i) {
      strings[i] = count == 1 ? std::move(joined) : joined.substr(offsets[i], offsets[i + 1] - offsets[i]);
    }
    return strings.data();
  }

  void* Allocate(const Shape& shape) override { return Data(Output(shape)); }

  void WriteStrings(const std::vector<std::string>& strings) override {
    Value* output = Output({static_cast<int64_t>(strings.size())});
    for (size_t i = 0; i < strings.size(); ++i) {
      char* buffer = nullptr;
      Check(api_, api_.GetResizedStringTensorElementBuffer(output, i, strings[i].size(), &buffer));
      strings[i].copy(buffer, strings[i].size());
    }
  }

  void WriteLengths(const Shape& lengths) override {
    std::copy(lengths.begin(), lengths.end(),
              static_cast<int64_t*>(Data(Output({static_cast<int64_t>(lengths.size())}, 1))));
  }

  Value* Output(const Shape& shape, size_t index = 0) {
    Value* value = nullptr;
    Check(api_, api_.KernelContext_GetOutput(context_, index, shape.data(), shape.size(), &value));
    if (value == nullptr) Fail("the output is missing");
    return value;
  }

  void* Data(Value* value) const {
    void* data = nullptr;
    Check(api_, api_.GetTensorMutableData(value, &data));
    return data;
  }

  const Api& api_;
  KernelContext* context_;
  std::forward_list<std::vector<std::string>> strings_;
};

struct Kernel {
  const Api& api;
  Node node;
};

class RegisteredOp : public CustomOp {
 public:
  explicit RegisteredOp(const OpDefinition& definition) : CustomOp{}, definition_(definition) {
    version = kApiVersion;
    GetName = [](const CustomOp* op) { return Definition(op).name; };
    GetExecutionProviderType = [](const CustomOp*) -> const char* { return nullptr; };  // The CPU.
    GetInputType = [](const CustomOp* op, size_t index) { return Definition(op).inputs[index].type; };
    GetInputTypeCount = [](const CustomOp* op) { return Definition(op).inputs.size(); };
    GetOutputType = [](const CustomOp* op, size_t index) {
      return index == 0 ? Definition(op).output_type : ElementType::kInt64;
    };
    GetOutputTypeCount = [](const CustomOp* op) { return size_t{1} + Definition(op).gives_lengths; };
    // Required, and in the default memory.
    GetInputCharacteristic = GetOutputCharacteristic =
        GetInputMemoryType = [](const CustomOp*, size_t) { return 0; };
    GetVariadicInputMinArity = GetVariadicOutputMinArity = [](const CustomOp*) { return 1; };
    GetVariadicInputHomogeneity = GetVariadicOutputHomogeneity = [](const CustomOp*) { return 1; };
    GetStartVersion = [](const CustomOp*) { return 1; };
    GetEndVersion = [](const CustomOp*) { return INT32_MAX; };
    CreateKernelV2 = NewKernel;
    KernelComputeV2 = RunKernel;
    KernelDestroy = [](void* kernel) { delete static_cast<Kernel*>(kernel); };
  }

 private:
  static const OpDefinition& Definition(const CustomOp* op) {
    return static_cast<const RegisteredOp*>(op)->definition_;
  }

  static Status* NewKernel(const CustomOp* op, const Api* api, const KernelInfo* info, void** kernel) {
    return Guard(*api, Definition(op).name,
                 [&] { *kernel = new Kernel{*api, Node(Definition(op), NodeAttributes(*api, info))}; });
  }

  static Status* RunKernel(void* data, KernelContext* kernel_context) {
    const Kernel& kernel = *static_cast<const Kernel*>(data);
    return Guard(kernel.api, kernel.node.definition().name, [&] {
      RunContext context(kernel.api, kernel_context);
      kernel.node.Run(context.Inputs(), context);
    });
  }

  const OpDefinition& definition_;
};

// Sessions borrow a domain and never say when they are done with it, so each copy of onnxruntime in the
// process gets one that lasts.
CustomOpDomain* SharedDomain(const Api& api) {
  struct Domains {
    std::mutex mutex;
    std::deque<RegisteredOp> ops{AllOps().begin(), AllOps().end()};
    std::map<const Api*, CustomOpDomain*> by_runtime;
  };
  static Domains* const domains = new Domains;

  const std::lock_guard<std::mutex> lock(domains->mutex);
  CustomOpDomain*& shared = domains->by_runtime[&api];
  if (shared == nullptr) {
    CustomOpDomain* domain = nullptr;
    Check(api, api.CreateCustomOpDomain(kOpDomain, &domain));
    for (const RegisteredOp& op : domains->ops) Check(api, api.CustomOpDomain_Add(domain, &op));
    shared = domain;
  }
  return shared;
}

}  // namespace

extern "C" __attribute__((visibility("default"))) Status* RegisterCustomOps(SessionOptions* options,
                                                                            const ApiBase* base) {
  const Api* api = base->GetApi(kApiVersion);
  if (api == nullptr) {
    return base->GetApi(1)->CreateStatus(kInvalidArgument, "halfpixel needs onnxruntime 1.18 or later");
  }
  return Guard(*api, "halfpixel", [&] {
    ActiveVectorPath();  // Refuses a bad HALFPIXEL_VECTOR_PATH now, not in the middle of a run.
    host::KeepLoaded();
    Check(*api, api->AddCustomOpDomain(options, SharedDomain(*api)));
  });
}

}  // namespace halfpixel::ort
