// What an op sees of the runtime that hosts it, and what a runtime sees of an op.
#pragma once

#include <cstdint>
#include <memory>
#include <sstream>
#include <stdexcept>
#include <string>
#include <vector>

#include "kernels/element.h"
#include "kernels/parallel.h"
#include "kernels/shape.h"

namespace halfpixel {

// Bad input or a bad attribute. Bindings catch every exception and report its text after the op's name.
class OpError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

template <typename... Parts>
[[noreturn]] void Fail(const Parts&... parts) {
  std::ostringstream message;
  (message << ... << parts);
  throw OpError(message.str());
}

// A view of a dense tensor that the runtime owns.
struct Tensor {
  ElementType type;
  Shape shape;
  const void* data;       // For strings: a std::string for each.
  const char* name = "";  // For messages. Set by Node::Run.

  template <typename T>
  const T* As() const {
    return static_cast<const T*>(data);
  }
};

// A node's attributes. Each reader throws OpError if the attribute is missing or has another type.
class Attributes {
 public:
  virtual int64_t Int(const char* name) const = 0;
  virtual float Float(const char* name) const = 0;
  virtual std::string String(const char* name) const = 0;

 protected:
  ~Attributes() = default;
};

// One run of one node.
class Context : public ThreadPool {
 public:
  // The most elements that an output may have.
  static constexpr int64_t kMaxElements = INT32_MAX;

  // Call once. Throws OpError if the shape is past the limit. May be null if the shape is empty.
  template <typename T = void>
  T* AllocateOutput(const Shape& shape) {
    return static_cast<T*>(AllocateChecked(shape));
  }

  // In its place, for an op that gives a vector of strings.
  virtual void WriteStrings(const std::vector<std::string>&) { Fail("this runtime takes no string output"); }

  // The second output of an op that has one.
  virtual void WriteLengths(const Shape&) { Fail("this runtime takes no second output"); }

 protected:
  ~Context() = default;

  // The output's type follows from the op's definition.
  virtual void* Allocate(const Shape& shape) = 0;

 private:
  void* AllocateChecked(const Shape& shape);
};

// An op with its attributes read. Several threads may run it at once.
class Op {
 public:
  virtual ~Op() = default;

  // The inputs have the count and the types that the definition declares. Shapes and values are unchecked.
  virtual void Run(const std::vector<Tensor>& inputs, Context& context) const = 0;
};

struct OpDefinition {
  struct Input {
    const char* name;
    ElementType type;  // Only the first input may be kAny.
    bool takes_string = false;
  };

  const char* name;
  std::vector<Input> inputs;
  ElementType output_type;  // kAny: that of the first input.
  std::unique_ptr<Op> (*create)(const Attributes&);
  bool gives_lengths = false;  // As a second output, of int64.

  ElementType OutputType(ElementType first_input) const {
    return output_type == ElementType::kAny ? first_input : output_type;
  }
};

// For OpDefinition::create.
template <typename ConcreteOp, auto... kArguments>
std::unique_ptr<Op> Create(const Attributes& attributes) {
  return std::make_unique<ConcreteOp>(attributes, kArguments...);
}

// An op in a graph: what a binding creates and runs.
class Node {
 public:
  Node(const OpDefinition& definition, const Attributes& attributes);

  const OpDefinition& definition() const { return definition_; }
  const Op& op() const { return *op_; }

  // Checks the inputs against the definition, then runs the op.
  void Run(std::vector<Tensor> inputs, Context& context) const;

 private:
  const OpDefinition& definition_;
  std::unique_ptr<Op> op_;
};

}  // namespace halfpixel
