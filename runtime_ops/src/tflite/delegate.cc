// Offers every op of the registry to LiteRT, as an external delegate.
#include <algorithm>
#include <cstdio>
#include <cstring>

#include "host/process.h"
#include "kernels/vector_path.h"
#include "ops/checks.h"
#include "ops/registry.h"
#include "tflite/options.h"
#include "tflite/tensors.h"
#include "tflite/workers.h"

namespace halfpixel::litert {
namespace {

// Hands what `body` throws to `report`, since no exception may reach the runtime.
template <typename Body, typename Report>
Status Guard(const char* subject, Body&& body, Report&& report) noexcept {
  char message[1024];
  try {
    body();
    return kOk;
  } catch (const std::bad_alloc&) {
    std::snprintf(message, sizeof message, "%s: out of memory. ", subject);
  } catch (const std::exception& error) {
    std::snprintf(message, sizeof message, "%s: %s. ", subject, error.what());
  }
  // A message may quote a damaged file, and Python's interpreter takes only valid text.
  std::replace_if(message, message + std::strlen(message), [](char c) { return c < ' ' || c > '~'; }, '?');
  report(message);
  return kError;
}

template <typename Body>
Status Guard(RuntimeContext* context, const char* subject, Body&& body) noexcept {
  return Guard(subject, body, [&](const char* message) { context->ReportError(context, "%s", message); });
}

// The op's name within our domain, or null if it is not in it.
const char* OwnName(const Registration& registration) {
  const char* code = registration.custom_name;
  const size_t length = std::strlen(kOpDomain);
  if (registration.builtin_code != kCustomOpCode || code == nullptr) return nullptr;
  return std::strncmp(code, kOpDomain, length) == 0 && code[length] == '.' ? code + length + 1 : nullptr;
}

// Of a scalar object array, Python's interpreter stores the object's address instead of its bytes.
bool MayHoldAddress(const Tensor& input) {
  return input.type == ElementType::kString && input.shape.empty() &&
         input.As<std::string>()->size() == sizeof(void*);
}

class RunContext final : public Context {
 public:
  RunContext(RuntimeContext& context, RuntimeTensor& output, Workers& workers)
      : context_(context), output_(output), workers_(workers) {}

  void ParallelFor(int64_t count, const std::function<void(int64_t)>& task) override {
    workers_.ParallelFor(context_.recommended_num_threads, count, task);
  }

 private:
  void* Allocate(const Shape& shape) override {
    if (output_.allocation_type == kDynamic) Resize(context_, output_, shape);
    if (ShapeOf(output_) != shape) {
      Fail("its output has shape ", ShapeText(shape), ", but its options give ", ShapeText(ShapeOf(output_)));
    }
    if (output_.data == nullptr && ElementCount(shape) != 0) throw std::bad_alloc();
    return output_.data;
  }

  RuntimeContext& context_;
  RuntimeTensor& output_;
  Workers& workers_;
};

// One node of the model. It copies what it needs, since the runtime's nodes move.
class Kernel {
 public:
  Kernel(RuntimeNode& node, const char* name, std::shared_ptr<Workers> workers)
      : name_(name),
        inputs_(node.inputs->begin(), node.inputs->end()),
        outputs_(node.outputs->begin(), node.outputs->end()),
        workers_(std::move(workers)) {
    if (node.custom_options != nullptr && node.custom_options_size > 0) {
      options_.assign(static_cast<const char*>(node.custom_options), node.custom_options_size);
    }
  }

  const char* name() const { return name_.c_str(); }

  // Called again whenever an input's shape may have changed.
  void Prepare(RuntimeContext& context, bool output_is_read) {
    if (!node_) Load();
    RuntimeTensor& output = CheckedOutput(context);
    // The runtime plans no memory for an output that nothing reads.
    if (const auto shape =
            output_rule_ && output_is_read ? output_rule_->Apply(InputShapes(context)) : std::nullopt) {
      Resize(context, output, *shape);
    } else if (output.allocation_type != kDynamic) {
      output.allocation_type = kDynamic;
      output.data = nullptr;
    }
  }

  void Invoke(RuntimeContext& context) const {
    if (!node_) Fail("the tensors have not been allocated");
    std::forward_list<std::vector<std::string>> strings;
    std::vector<Tensor> inputs;
    inputs.reserve(inputs_.size());
    for (const int index : inputs_) inputs.push_back(View(TensorAt(context, index), strings));
    RunContext run(context, CheckedOutput(context), *workers_);
    const auto expected = image_rule_ ? image_rule_->Apply(InputShapes(context)) : std::nullopt;
    if (expected && *expected != inputs[0].shape) {
      Fail("the model was converted for an image of shape ", ShapeText(*expected), " here, not ",
           ShapeText(inputs[0].shape), ". Convert it with those sides left open");
    }
    try {
      node_->Run(inputs, run);
    } catch (const std::exception& error) {
      if (!MayHoldAddress(inputs[0])) throw;
      Fail(error.what(), ". From Python, pass a single file as np.array(file_bytes), not with dtype=object");
    }
  }

 private:
  // Not in the constructor: older runtimes give that no way to fail.
  void Load() {
    const OpDefinition* definition = FindOp(name_);
    if (definition == nullptr) Fail("this build of halfpixel's delegate has no such op. Upgrade halfpixel");
    const Options options(options_);
    if (options.Has("_input_shape")) image_rule_.emplace(options.String("_input_shape"));
    if (options.Has("_output_shape")) output_rule_.emplace(options.String("_output_shape"));
    node_.emplace(*definition, options);
  }

  std::vector<Shape> InputShapes(RuntimeContext& context) const {
    std::vector<Shape> shapes;
    for (const int index : inputs_) shapes.push_back(ShapeOf(TensorAt(context, index)));
    return shapes;
  }

  RuntimeTensor& CheckedOutput(RuntimeContext& context) const {
    const OpDefinition& definition = node_->definition();
    if (inputs_.size() != definition.inputs.size() || outputs_.size() != 1) {
      Fail("expected ", definition.inputs.size(), " inputs and 1 output, got ", inputs_.size(), " and ",
           outputs_.size());
    }
    RuntimeTensor& output = TensorAt(context, outputs_[0]);
    const ElementType type = definition.OutputType(TypeOf(TensorAt(context, inputs_[0])));
    if (TypeOf(output) != type) {
      Fail("its output must be ", ElementName(type), ", not ", ElementName(TypeOf(output)));
    }
    if (output.allocation_type == kReadOnly || output.is_variable ||
        std::count(inputs_.begin(), inputs_.end(), outputs_[0]) != 0) {
      Fail("its output is a constant, a variable or one of its inputs");
    }
    return output;
  }

  std::string name_, options_;
  std::vector<int> inputs_, outputs_;
  std::shared_ptr<Workers> workers_;
  std::optional<Node> node_;
  std::optional<ShapeRule> image_rule_, output_rule_;
};

struct OwnDelegate : Delegate {
  std::shared_ptr<Workers> workers = std::make_shared<Workers>();
};

std::pair<RuntimeNode*, const char*> NodeAndOwnName(RuntimeContext* context, int index) {
  RuntimeNode* node = nullptr;
  Registration* registration = nullptr;
  if (context->GetNodeAndRegistration(context, index, &node, &registration) != kOk) {
    Fail("the runtime has no node ", index);
  }
  return {node, OwnName(*registration)};
}

void* NewKernel(RuntimeContext* context, const char* buffer, size_t) {
  const auto& params = *reinterpret_cast<const DelegateParams*>(buffer);
  Kernel* kernel = nullptr;
  Guard(context, "halfpixel", [&] {
    const auto [node, name] = NodeAndOwnName(context, *params.nodes->begin());
    kernel = new Kernel(*node, name, static_cast<OwnDelegate*>(params.delegate)->workers);
  });
  return kernel;
}

template <typename Step>
Status WithKernel(RuntimeContext* context, RuntimeNode* node, Step&& step) {
  auto* kernel = static_cast<Kernel*>(node->user_data);
  return kernel == nullptr ? kError : Guard(context, kernel->name(), [&] { step(*kernel); });
}

Registration KernelRegistration() {
  Registration registration{};
  registration.custom_name = "halfpixel";
  registration.version = 1;
  registration.init = NewKernel;
  registration.free = [](RuntimeContext*, void* kernel) { delete static_cast<Kernel*>(kernel); };
  registration.prepare = [](RuntimeContext* context, RuntimeNode* node) {
    return WithKernel(context, node,
                      [&](Kernel& kernel) { kernel.Prepare(*context, node->outputs->size != 0); });
  };
  registration.invoke = [](RuntimeContext* context, RuntimeNode* node) {
    return WithKernel(context, node, [&](Kernel& kernel) { kernel.Invoke(*context); });
  };
  return registration;
}

// The runtime calls this for each subgraph, so the bodies of WHILE and IF are included.
Status ClaimNodes(RuntimeContext* context, Delegate* delegate) {
  return Guard(context, "halfpixel", [&] {
    IntArray* plan = nullptr;
    if (context->GetExecutionPlan(context, &plan) != kOk) Fail("the runtime has no execution plan");
    // One at a time: neighbours would be merged into one kernel, with no memory planned between them.
    for (const int index : std::vector<int>(plan->begin(), plan->end())) {
      if (NodeAndOwnName(context, index).second == nullptr) continue;
      const struct {
        IntArray list;
        int only;
      } nodes{{1}, index};
      if (context->ReplaceNodeSubsetsWithDelegateKernels(context, KernelRegistration(), &nodes.list,
                                                         delegate) != kOk) {
        Fail("the runtime would not hand over node ", index);
      }
    }
  });
}

}  // namespace

extern "C" __attribute__((visibility("default"))) Delegate* tflite_plugin_create_delegate(
    const char* const* keys, const char* const*, size_t option_count, void (*report_error)(const char*)) {
  OwnDelegate* delegate = nullptr;
  const auto create = [&] {
    if (option_count != 0) Fail("the delegate takes no options, but was given \"", keys[0], "\"");
    ActiveVectorPath();  // Refuses a bad HALFPIXEL_VECTOR_PATH now, not in the middle of a run.
    host::KeepLoaded();
    delegate = new OwnDelegate{};
    delegate->Prepare = ClaimNodes;
    delegate->flags = kAllowDynamicTensors;
  };
  Guard("halfpixel", create, [&](const char* message) {
    if (report_error != nullptr) report_error(message);
  });
  return delegate;
}

extern "C" __attribute__((visibility("default"))) void tflite_plugin_destroy_delegate(Delegate* delegate) {
  delete static_cast<OwnDelegate*>(delegate);
}

}  // namespace halfpixel::litert
