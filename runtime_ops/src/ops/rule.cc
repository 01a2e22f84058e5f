#include "ops/rule.h"

#include <algorithm>
#include <cmath>
#include <locale>
#include <numeric>

namespace halfpixel {
namespace {

constexpr size_t kMostOperands = 3, kMostRank = 8;

void Arange(const std::vector<Tensor>& operands, int64_t, Context& context) {
  const double count = ReadScalar<double>(operands[0]);
  if (!(count <= Context::kMaxElements)) Fail("a table cannot have ", count, " entries");
  const int64_t length = std::ceil(std::max(count, 0.0));
  auto* output = context.AllocateOutput<double>({length});
  std::iota(output, output + length, 0.0);
}

void Expand(const std::vector<Tensor>& operands, int64_t axis, Context& context) {
  Shape shape = operands[0].shape;
  if (static_cast<size_t>(axis) > shape.size()) Fail("the shape ", ShapeText(shape), " has no axis ", axis);
  shape.insert(shape.begin() + axis, 1);
  std::copy_n(operands[0].As<double>(), ElementCount(shape), context.AllocateOutput<double>(shape));
}

void Length(const std::vector<Tensor>& operands, int64_t axis, Context& context) {
  const Shape& shape = operands[0].shape;
  if (static_cast<size_t>(axis) >= shape.size()) Fail("the shape ", ShapeText(shape), " has no axis ", axis);
  *context.AllocateOutput<double>({}) = shape[axis];
}

Buffer Narrowed(const Tensor& value, ElementType type) {
  Buffer result(type);
  const double *first = value.As<double>(), *end = first + ElementCount(value.shape);
  if (type == ElementType::kFloat32) {
    std::copy(first, end, result.AllocateOutput<float>(value.shape));
    return result;
  }
  std::transform(first, end, result.AllocateOutput<int32_t>(value.shape), [](double x) {
    if (!(x >= INT32_MIN && x <= INT32_MAX)) Fail("the rule gives ", x, ", which is no int32");
    return static_cast<int32_t>(x);
  });
  return result;
}

// The next `count` numbers, or else all that are left.
template <typename T>
std::vector<T> Numbers(std::istream& words, std::optional<size_t> count = std::nullopt) {
  std::vector<T> numbers;
  for (T number; numbers.size() != count && !(words >> std::ws).eof(); numbers.push_back(number)) {
    if (!(words >> number)) Fail("a number is due");
  }
  if (count && numbers.size() != count) Fail("a number is missing");
  return numbers;
}

}  // namespace

Rule::Rule(const std::string& text) {
  std::istringstream lines(text);
  int64_t number = 1;
  for (std::string line; std::getline(lines, line); ++number) {
    try {
      ReadLine(line);
    } catch (const OpError& error) {
      Fail("line ", number, " of the rule is not valid: ", error.what());
    }
  }
}

void Rule::ReadLine(const std::string& line) {
  const size_t comment = line.find(" # ");
  std::istringstream words(line.substr(0, comment));
  words.imbue(std::locale::classic());
  std::string name;
  words >> name;
  const auto values = [&](size_t user) {
    const std::vector<size_t> found = Numbers<size_t>(words);
    for (const size_t value : found) {
      if (value >= last_uses_.size()) Fail("there is no value ", value, " yet");
      last_uses_[value] = std::max(last_uses_[value], user);
    }
    return found;
  };
  if (name == "results") {
    results_ = values(SIZE_MAX);
    return;
  }
  Step step;
  if (name == "constant") {
    step.shape = Numbers<int64_t>(words, Numbers<size_t>(words, 1)[0]);
    step.values = Numbers<double>(words);
    CheckElementLimit("a constant", step.shape);
    if (step.values.empty() || ElementCount(step.shape) != static_cast<int64_t>(step.values.size()))
      Fail("a constant of shape ", ShapeText(step.shape), " cannot have ", step.values.size(), " values");
  } else {
    step.operation = name == "arange"   ? Arange
                     : name == "expand" ? Expand
                     : name == "length" ? Length
                                        : FindFloat64Operation(name);
    step.axis = Numbers<int64_t>(words, 1)[0];
    step.operands = values(last_uses_.size());
    if (step.operands.empty() || step.operands.size() > kMostOperands)
      Fail("a step takes one to three values");
    step.operands.resize(kMostOperands, size_t{step.operands[0]});
    if (comment != std::string::npos) step.fault = line.substr(comment + 3);
  }
  steps_.push_back(std::move(step));
  last_uses_.push_back(0);
}

std::vector<Buffer> Rule::Results(const Shape& lengths, const std::vector<ElementType>& types) const {
  if (results_.size() != types.size())
    Fail("the rule gives ", results_.size(), " results, not ", types.size());
  constexpr ElementType kType = ElementType::kFloat64;
  const std::vector<double> given(lengths.begin(), lengths.end());
  std::vector<Tensor> values{{kType, {static_cast<int64_t>(given.size())}, given.data()}},
      operands(kMostOperands);
  values.reserve(last_uses_.size());
  std::vector<std::optional<Buffer>> buffers(last_uses_.size());
  for (const Step& step : steps_) {
    if (step.operation == nullptr) {
      values.push_back({kType, step.shape, step.values.data()});
      continue;
    }
    const size_t made = values.size();
    for (size_t i = 0; i < kMostOperands; ++i) operands[i] = values[step.operands[i]];
    try {
      step.operation(operands, step.axis, buffers[made].emplace(kType));
    } catch (const OpError& error) {
      Fail(step.fault.empty() ? error.what() : step.fault);
    }
    values.push_back(buffers[made]->tensor());
    if (values.back().shape.size() > kMostRank)
      Fail("a value of the rule has more than ", kMostRank, " axes");
    for (const size_t operand : step.operands) {
      if (last_uses_[operand] == made) buffers[operand].reset();
    }
  }
  std::vector<Buffer> results;
  for (size_t i = 0; i < types.size(); ++i) results.push_back(Narrowed(values[results_[i]], types[i]));
  return results;
}

}  // namespace halfpixel
