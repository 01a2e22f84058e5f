// A list of steps that works out tables from an image's lengths. docs/ops.md has its text form.
#pragma once

#include <optional>

#include "ops/buffer.h"
#include "ops/float64.h"

namespace halfpixel {

class Rule {
 public:
  explicit Rule(const std::string& text);

  // Its results, one in each of these types: int32 or float32.
  std::vector<Buffer> Results(const Shape& lengths, const std::vector<ElementType>& types) const;

 private:
  struct Step {
    Float64Operation operation = nullptr;  // Null for a constant.
    int64_t axis = 0;
    std::vector<size_t> operands;
    std::string fault;
    Shape shape;
    std::vector<double> values;
  };

  void ReadLine(const std::string& line);

  // Value 0 is the image's lengths, and step i makes value i + 1.
  std::vector<Step> steps_;
  std::vector<size_t> results_;
  // For each value, the last that is made from it.
  std::vector<size_t> last_uses_{0};
};

}  // namespace halfpixel
