// Holds our own declarations of onnxruntime's and LiteRT's C interfaces to the official headers.
// It is only compiled, by abi.sh.
#include <onnxruntime_c_api.h>
#include <tensorflow/lite/builtin_ops.h>
#include <tensorflow/lite/core/c/common.h>

#include <cstddef>
#include <type_traits>

#include "onnxruntime/c_api.h"
#include "tflite/c_api.h"

namespace {

// Whether two types are passed and stored alike. Ours name other structs, and often say int for an enum.
template <typename Ours, typename Theirs>
struct Alike : std::bool_constant<sizeof(Ours) == sizeof(Theirs) && alignof(Ours) == alignof(Theirs) &&
                                  std::is_floating_point_v<Ours> == std::is_floating_point_v<Theirs>> {};

template <>
struct Alike<void, void> : std::true_type {};

// A pointer to a number is written through, so the number's width counts too.
template <typename Ours, typename Theirs>
constexpr bool PointeesAlike() {
  if constexpr (std::is_scalar_v<Ours> && std::is_scalar_v<Theirs>) return Alike<Ours, Theirs>::value;
  return std::is_scalar_v<Ours> == std::is_scalar_v<Theirs> && !std::is_function_v<Ours>;
}

template <typename Ours, typename Theirs>
struct Alike<Ours*, Theirs*> : std::bool_constant<PointeesAlike<Ours, Theirs>()> {};

// Parameter lists of different lengths do not compile.
template <typename Ours, typename... OurParameters, typename Theirs, typename... TheirParameters, bool kSafe>
struct Alike<Ours (*)(OurParameters...), Theirs (*)(TheirParameters...) noexcept(kSafe)>
    : std::conjunction<Alike<Ours, Theirs>, Alike<OurParameters, TheirParameters>...> {};

template <typename Ours, typename... OurParameters, typename Theirs, typename... TheirParameters>
struct Alike<Ours (*)(OurParameters..., ...), Theirs (*)(TheirParameters..., ...)>
    : Alike<Ours (*)(OurParameters...), Theirs (*)(TheirParameters...)> {};

// These read `Ours` and `Theirs` from the namespace around them.
#define RENAMED(ours, theirs)                                      \
  static_assert(offsetof(Ours, ours) == offsetof(Theirs, theirs)); \
  static_assert(Alike<decltype(Ours{}.ours), decltype(Theirs{}.theirs)>::value)
#define FIELD(name) RENAMED(name, name)
#define VALUE(ours, theirs) static_assert(static_cast<long long>(ours) == static_cast<long long>(theirs))

namespace ort = halfpixel::ort;
namespace litert = halfpixel::litert;

static_assert(ort::kApiVersion <= ORT_API_VERSION);
VALUE(ort::kInvalidArgument, ORT_INVALID_ARGUMENT);
// The binding returns 0 for both.
VALUE(0, INPUT_OUTPUT_REQUIRED);
VALUE(0, OrtMemTypeDefault);

#define ELEMENT(ours, theirs) VALUE(halfpixel::ElementType::ours, ONNX_TENSOR_ELEMENT_DATA_TYPE_##theirs)
ELEMENT(kAny, UNDEFINED);
ELEMENT(kFloat32, FLOAT);
ELEMENT(kUint8, UINT8);
ELEMENT(kInt8, INT8);
ELEMENT(kUint16, UINT16);
ELEMENT(kInt16, INT16);
ELEMENT(kInt32, INT32);
ELEMENT(kInt64, INT64);
ELEMENT(kString, STRING);
ELEMENT(kBool, BOOL);
ELEMENT(kFloat16, FLOAT16);
ELEMENT(kFloat64, DOUBLE);
ELEMENT(kUint32, UINT32);
ELEMENT(kUint64, UINT64);
ELEMENT(kComplex64, COMPLEX64);
ELEMENT(kComplex128, COMPLEX128);
ELEMENT(kBfloat16, BFLOAT16);

namespace api {
using Ours = ort::Api;
using Theirs = OrtApi;
FIELD(CreateStatus);
FIELD(GetErrorMessage);
FIELD(CreateCustomOpDomain);
FIELD(CustomOpDomain_Add);
FIELD(AddCustomOpDomain);
FIELD(GetTensorMutableData);
FIELD(GetStringTensorDataLength);
FIELD(GetStringTensorContent);
FIELD(GetResizedStringTensorElementBuffer);
FIELD(GetTensorElementType);
FIELD(GetDimensionsCount);
FIELD(GetDimensions);
FIELD(GetTensorTypeAndShape);
FIELD(KernelInfoGetAttribute_float);
FIELD(KernelInfoGetAttribute_int64);
FIELD(KernelInfoGetAttribute_string);
FIELD(KernelContext_GetInputCount);
FIELD(KernelContext_GetInput);
FIELD(KernelContext_GetOutput);
FIELD(ReleaseStatus);
FIELD(ReleaseTensorTypeAndShapeInfo);
FIELD(KernelContext_ParallelFor);
}  // namespace api

namespace api_base {
using Ours = ort::ApiBase;
using Theirs = OrtApiBase;
FIELD(GetApi);
FIELD(GetVersionString);
}  // namespace api_base

namespace custom_op {
using Ours = ort::CustomOp;
using Theirs = OrtCustomOp;
FIELD(version);
FIELD(CreateKernel);
FIELD(GetName);
FIELD(GetExecutionProviderType);
FIELD(GetInputType);
FIELD(GetInputTypeCount);
FIELD(GetOutputType);
FIELD(GetOutputTypeCount);
FIELD(KernelCompute);
FIELD(KernelDestroy);
FIELD(GetInputCharacteristic);
FIELD(GetOutputCharacteristic);
FIELD(GetInputMemoryType);
FIELD(GetVariadicInputMinArity);
FIELD(GetVariadicInputHomogeneity);
FIELD(GetVariadicOutputMinArity);
FIELD(GetVariadicOutputHomogeneity);
FIELD(CreateKernelV2);
FIELD(KernelComputeV2);
FIELD(InferOutputShapeFn);
FIELD(GetStartVersion);
FIELD(GetEndVersion);
// Version 18 starts here.
static_assert(sizeof(Ours) == offsetof(Theirs, GetMayInplace));
}  // namespace custom_op

VALUE(litert::kOk, kTfLiteOk);
VALUE(litert::kError, kTfLiteError);
VALUE(litert::kReadOnly, kTfLiteMmapRo);
VALUE(litert::kArena, kTfLiteArenaRw);
VALUE(litert::kDynamic, kTfLiteDynamic);
VALUE(litert::kCustomOpCode, kTfLiteBuiltinCustom);
VALUE(litert::kAllowDynamicTensors, kTfLiteDelegateFlagsAllowDynamicTensors);

namespace int_array {
using Ours = litert::IntArray;
using Theirs = TfLiteIntArray;
FIELD(size);
static_assert(sizeof(Ours) == offsetof(Theirs, data));
}  // namespace int_array

namespace tensor {
using Ours = litert::RuntimeTensor;
using Theirs = TfLiteTensor;
FIELD(type);
FIELD(data);
FIELD(dims);
RENAMED(scale, params.scale);
RENAMED(zero_point, params.zero_point);
FIELD(allocation_type);
FIELD(bytes);
FIELD(allocation);
FIELD(name);
FIELD(delegate);
FIELD(buffer_handle);
FIELD(data_is_stale);
FIELD(is_variable);
FIELD(quantization.type);
RENAMED(quantization.parameters, quantization.params);
FIELD(sparsity);
FIELD(dims_signature);
static_assert(sizeof(Ours) == sizeof(Theirs));
}  // namespace tensor

namespace node {
using Ours = litert::RuntimeNode;
using Theirs = TfLiteNode;
FIELD(inputs);
FIELD(outputs);
FIELD(intermediates);
FIELD(temporaries);
FIELD(user_data);
FIELD(builtin_data);
RENAMED(custom_options, custom_initial_data);
RENAMED(custom_options_size, custom_initial_data_size);
}  // namespace node

namespace registration {
using Ours = litert::Registration;
using Theirs = TfLiteRegistration;
FIELD(init);
FIELD(free);
FIELD(prepare);
FIELD(invoke);
FIELD(profiling_string);
FIELD(builtin_code);
FIELD(custom_name);
FIELD(version);
RENAMED(external, registration_external);
FIELD(async_kernel);
FIELD(inplace_operator);
static_assert(sizeof(Ours) == sizeof(Theirs));
}  // namespace registration

namespace delegate {
using Ours = litert::Delegate;
using Theirs = TfLiteDelegate;
RENAMED(data, data_);
FIELD(Prepare);
FIELD(flags);
RENAMED(opaque_builder, opaque_delegate_builder);
static_assert(sizeof(Ours) == sizeof(Theirs));
}  // namespace delegate

namespace delegate_params {
using Ours = litert::DelegateParams;
using Theirs = TfLiteDelegateParams;
FIELD(delegate);
RENAMED(nodes, nodes_to_replace);
}  // namespace delegate_params

namespace context {
using Ours = litert::RuntimeContext;
using Theirs = TfLiteContext;
FIELD(tensors_size);
FIELD(GetExecutionPlan);
FIELD(tensors);
RENAMED(implementation, impl_);
FIELD(ResizeTensor);
FIELD(ReportError);
FIELD(AddTensors);
FIELD(GetNodeAndRegistration);
FIELD(ReplaceNodeSubsetsWithDelegateKernels);
FIELD(recommended_num_threads);
}  // namespace context

}  // namespace
