// Turns an arbitrary call of a resize into one of a fused op.
#pragma once

#include <map>
#include <optional>

#include "choices.h"
#include "ops/buffer.h"

namespace halfpixel::fuzz {

// Arbitrary ones, each the same whenever it is read, and any strings that are set here.
class FusedAttributes final : public Attributes {
 public:
  explicit FusedAttributes(const Attributes& arbitrary) : arbitrary_(arbitrary) {}

  int64_t Int(const char* name) const override {
    return ints_.emplace(name, arbitrary_.Int(name)).first->second;
  }
  float Float(const char* name) const override {
    return floats_.emplace(name, arbitrary_.Float(name)).first->second;
  }
  std::string String(const char* name) const override {
    return strings.emplace(name, arbitrary_.String(name)).first->second;
  }

  mutable std::map<std::string, std::string> strings;

 private:
  const Attributes& arbitrary_;
  mutable std::map<std::string, int64_t> ints_;
  mutable std::map<std::string, float> floats_;
};

// A file, and what LoadImage makes of it. Throws if that fails before it has a shape.
struct LoadedFile {
  LoadedFile(const Attributes& attributes, const Tensor& file);

  Tensor encoded;
  Buffer pixels{ElementType::kUint8};
  bool is_damaged = false;
};

// Null for an op that is no fused one.
const OpDefinition* ChooseFusedResize(const OpDefinition& definition, Choices& choices);

// Changes `output_type` to that of the levels. Aborts if the image gives another result when it is streamed.
// A file takes the place of the first input.
void RunFusedCall(const OpDefinition& fused, const OpDefinition& resize, const std::vector<Tensor>& inputs,
                  const std::optional<LoadedFile>& file, FusedAttributes& given, Choices& choices,
                  Context& context, ElementType& output_type);

}  // namespace halfpixel::fuzz
