// The part of LiteRT's C interface that the delegate uses. No wheel ships the official header. The runtime
// owns every Tensor, Node and Context, so those may end early here, except Tensor, which comes in an array.
#pragma once

#include <cstddef>
#include <cstdint>

namespace halfpixel::litert {

enum Status : int { kOk = 0, kError = 1 };

enum Allocation : int { kReadOnly = 1, kArena = 2, kDynamic = 4 };

constexpr int32_t kCustomOpCode = 32;
constexpr int64_t kAllowDynamicTensors = 1;

// `size` numbers follow it in memory.
struct IntArray {
  int size;

  int* begin() { return &size + 1; }
  int* end() { return begin() + size; }
};

struct RuntimeTensor {
  int type;
  void* data;
  IntArray* dims;
  float scale;
  int32_t zero_point;
  Allocation allocation_type;
  size_t bytes;
  const void* allocation;
  const char* name;
  void* delegate;
  int buffer_handle;
  bool data_is_stale;
  bool is_variable;
  struct {
    int type;
    void* parameters;
  } quantization;
  void* sparsity;
  const IntArray* dims_signature;
};

struct RuntimeNode {
  IntArray* inputs;
  IntArray* outputs;
  IntArray* intermediates;
  IntArray* temporaries;
  void* user_data;
  void* builtin_data;
  const void* custom_options;
  int custom_options_size;
};

struct RuntimeContext;

// Passed by value, so it must be whole.
struct Registration {
  void* (*init)(RuntimeContext*, const char* buffer, size_t length);
  void (*free)(RuntimeContext*, void* user_data);
  Status (*prepare)(RuntimeContext*, RuntimeNode*);
  Status (*invoke)(RuntimeContext*, RuntimeNode*);
  void* profiling_string;
  int32_t builtin_code;
  const char* custom_name;
  int version;
  void* external;
  void* async_kernel;
  uint64_t inplace_operator;
};

struct Delegate {
  void* data;
  Status (*Prepare)(RuntimeContext*, Delegate*);
  void* buffer_handle_functions[3];
  int64_t flags;
  void* opaque_builder;
};

// What a delegate kernel's `init` gets as its buffer.
struct DelegateParams {
  Delegate* delegate;
  IntArray* nodes;
};

struct RuntimeContext {
  size_t tensors_size;
  Status (*GetExecutionPlan)(RuntimeContext*, IntArray**);
  RuntimeTensor* tensors;
  void* implementation;
  // Takes over `dims`, which comes from malloc.
  Status (*ResizeTensor)(RuntimeContext*, RuntimeTensor*, IntArray* dims);
  void (*ReportError)(RuntimeContext*, const char* format, ...);
  void* AddTensors;
  Status (*GetNodeAndRegistration)(RuntimeContext*, int index, RuntimeNode**, Registration**);
  Status (*ReplaceNodeSubsetsWithDelegateKernels)(RuntimeContext*, Registration, const IntArray* nodes,
                                                  Delegate*);
  int recommended_num_threads;
};

}  // namespace halfpixel::litert
