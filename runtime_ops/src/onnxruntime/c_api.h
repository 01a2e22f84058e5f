// The part of onnxruntime's C interface that the binding uses, at version 17. No wheel ships the official
// header. Its function table only ever grows, so an entry keeps its slot.
#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/element.h"

namespace halfpixel::ort {

constexpr uint32_t kApiVersion = 17;
constexpr int kInvalidArgument = 2;

struct CustomOp;
struct CustomOpDomain;
struct KernelContext;
struct KernelInfo;
struct SessionOptions;
struct Status;
struct TypeAndShape;
struct Value;

struct Api {
  // Unused entries, from slot kFirst up to but not including kEnd.
  template <size_t kFirst, size_t kEnd>
  using Skip = void * [kEnd - kFirst];

  Status* (*CreateStatus)(int code, const char* message);
  Skip<1, 2> skip_1;
  const char* (*GetErrorMessage)(const Status*);
  Skip<3, 26> skip_3;
  Status* (*CreateCustomOpDomain)(const char* name, CustomOpDomain**);
  Status* (*CustomOpDomain_Add)(CustomOpDomain*, const CustomOp*);
  Status* (*AddCustomOpDomain)(SessionOptions*, CustomOpDomain*);
  Skip<29, 51> skip_29;
  Status* (*GetTensorMutableData)(Value*, void**);
  Skip<52, 53> skip_52;
  Status* (*GetStringTensorDataLength)(const Value*, size_t*);
  Status* (*GetStringTensorContent)(const Value*, void* joined, size_t size, size_t* offsets, size_t count);
  Skip<55, 60> skip_55;
  Status* (*GetTensorElementType)(const TypeAndShape*, ElementType*);
  Status* (*GetDimensionsCount)(const TypeAndShape*, size_t*);
  Status* (*GetDimensions)(const TypeAndShape*, int64_t* sizes, size_t rank);
  Skip<63, 65> skip_63;
  Status* (*GetTensorTypeAndShape)(const Value*, TypeAndShape**);
  Skip<66, 85> skip_66;
  Status* (*KernelInfoGetAttribute_float)(const KernelInfo*, const char* name, float*);
  Status* (*KernelInfoGetAttribute_int64)(const KernelInfo*, const char* name, int64_t*);
  Status* (*KernelInfoGetAttribute_string)(const KernelInfo*, const char* name, char* text, size_t* size);
  Status* (*KernelContext_GetInputCount)(const KernelContext*, size_t*);
  Skip<89, 90> skip_89;
  Status* (*KernelContext_GetInput)(const KernelContext*, size_t index, Value**);
  Status* (*KernelContext_GetOutput)(KernelContext*, size_t index, const int64_t* sizes, size_t rank,
                                     Value**);
  Skip<92, 93> skip_92;
  void (*ReleaseStatus)(Status*);
  Skip<94, 99> skip_94;
  void (*ReleaseTensorTypeAndShapeInfo)(TypeAndShape*);
  Skip<100, 252> skip_100;
  Status* (*GetResizedStringTensorElementBuffer)(Value*, size_t index, size_t size, char** buffer);
  Skip<253, 274> skip_253;
  Status* (*KernelContext_ParallelFor)(const KernelContext*, void (*task)(void* data, size_t index),
                                       size_t count, size_t batches, void* data);
};
static_assert(sizeof(Api) == 275 * sizeof(void*));

struct ApiBase {
  const Api* (*GetApi)(uint32_t version);
  const char* (*GetVersionString)();
};

struct CustomOp {
  uint32_t version;
  void* (*CreateKernel)(const CustomOp*, const Api*, const KernelInfo*);
  const char* (*GetName)(const CustomOp*);
  const char* (*GetExecutionProviderType)(const CustomOp*);
  ElementType (*GetInputType)(const CustomOp*, size_t index);
  size_t (*GetInputTypeCount)(const CustomOp*);
  ElementType (*GetOutputType)(const CustomOp*, size_t index);
  size_t (*GetOutputTypeCount)(const CustomOp*);
  void (*KernelCompute)(void* kernel, KernelContext*);
  void (*KernelDestroy)(void* kernel);
  int (*GetInputCharacteristic)(const CustomOp*, size_t index);
  int (*GetOutputCharacteristic)(const CustomOp*, size_t index);
  int (*GetInputMemoryType)(const CustomOp*, size_t index);
  int (*GetVariadicInputMinArity)(const CustomOp*);
  int (*GetVariadicInputHomogeneity)(const CustomOp*);
  int (*GetVariadicOutputMinArity)(const CustomOp*);
  int (*GetVariadicOutputHomogeneity)(const CustomOp*);
  Status* (*CreateKernelV2)(const CustomOp*, const Api*, const KernelInfo*, void** kernel);
  Status* (*KernelComputeV2)(void* kernel, KernelContext*);
  Status* (*InferOutputShapeFn)(const CustomOp*, void* context);
  int (*GetStartVersion)(const CustomOp*);
  int (*GetEndVersion)(const CustomOp*);
};

}  // namespace halfpixel::ort
