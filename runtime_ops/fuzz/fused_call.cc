#include "fused_call.h"

#include <cstdlib>

#include "ops/fused.h"
#include "ops/registry.h"

namespace halfpixel::fuzz {
namespace {

using Type = ElementType;

class StoredPixels final : public RowReader {
 public:
  StoredPixels(const StoredImage& image, const uint8_t* pixels) : image_(image), pixels_(pixels) {}

  const StoredImage& image() const override { return image_; }
  void Start(int64_t first_column, int64_t columns) override { first_ = first_column, columns_ = columns; }
  void Read(int64_t row, uint8_t* target) override {
    if (row <= last_row_) std::abort();
    last_row_ = row;
    std::copy_n(pixels_ + (row * image_.width + first_) * image_.channels, columns_ * image_.channels,
                target);
  }
  void Finish() override {}

 private:
  const StoredImage image_;
  const uint8_t* pixels_;
  int64_t first_ = 0, columns_ = 0, last_row_ = -1;
};

// The tables as constants, then a frame and picks, then steps of any kind.
std::string RuleText(const std::vector<Tensor>& inputs, Choices& choices) {
  std::ostringstream text;
  for (size_t at = 1; at < inputs.size(); ++at) {
    const Tensor& table = inputs[at];
    text << "constant " << table.shape.size();
    for (const int64_t length : table.shape) text << ' ' << length;
    for (int64_t i = 0; ElementSize(table.type) == 4 && i < ElementCount(table.shape); ++i)
      table.type == Type::kFloat32 ? text << ' ' << table.As<float>()[i]
                                   : text << ' ' << table.As<int32_t>()[i];
    text << '\n';
  }
  text << "constant 1 4";
  for (int side = 0; side < 4; ++side)
    text << ' ' << (choices.Rarely() ? choices.WildInt() : choices.Between(0, 2));
  text << "\nconstant 1 2 0 " << choices.Among({0, 0, 0, 1, 2}) << '\n';
  const int results = inputs.size() + 1;
  int last = results;
  for (; choices.Between(0, 3) == 3 && last < 40; ++last) {
    // Not sin or exp, whose last bit may differ between processors.
    text << choices.Among({"divide", "multiply", "where", "truncate", "take", "join", "arange", "expand",
                           "length", "largest", "running_sums_float32", "constant"});
    text << ' ' << choices.Between(0, 1);
    for (int i = choices.Between(1, 3); i > 0; --i) text << ' ' << choices.Between(0, last);
    text << '\n';
  }
  text << "results";
  for (int value = 1; value <= results; ++value) text << ' ' << (choices.Between(0, 31) == 31 ? last : value);
  std::string rule = text.str();
  if (choices.Rarely()) {
    const size_t place = choices.Noise() % rule.size();
    rule[place] = choices.Between(0, 255);
  }
  return rule;
}

// Takes the lengths of FusedFile too.
class Result final : public Context {
 public:
  explicit Result(Type type) : buffer_(type) {}

  bool operator==(const Result& other) const {
    return buffer_.tensor().shape == other.buffer_.tensor().shape && Bytes() == other.Bytes();
  }

  void ParallelFor(int64_t count, const std::function<void(int64_t)>& task) override {
    buffer_.ParallelFor(count, task);
  }
  void WriteLengths(const Shape& given) override { lengths = given; }

  Shape lengths;

 private:
  void* Allocate(const Shape& shape) override { return buffer_.AllocateOutput(shape); }

  std::string_view Bytes() const {
    const Tensor& x = buffer_.tensor();
    return {x.As<char>(), ElementCount(x.shape) * ElementSize(x.type)};
  }

  Buffer buffer_;
};

template <typename Run>
bool Succeeds(Run run) {
  try {
    run();
    return true;
  } catch (const std::runtime_error&) {
    return false;
  }
}

// `image` is taken as it is stored, on any side.
void CompareStreamed(const FusedResize& fused, const Tensor& levels, const Tensor& image, Choices& choices) {
  StoredImage stored{image.shape[0], image.shape[1], static_cast<int>(image.shape[2]), choices.Between(1, 8)};
  if (stored.orientation.transposes) std::swap(stored.height, stored.width);
  Buffer upright(Type::kUint8);
  Result whole(levels.type), streamed(levels.type);
  stored.Turn(image.As<uint8_t>(), 0, stored.height, upright.AllocateOutput<uint8_t>(image.shape));
  fused.Run(levels, upright.tensor(), whole);
  StoredPixels reader(stored, image.As<uint8_t>());
  if (!Succeeds([&] { fused.Run(levels, reader, streamed); }) || !(whole == streamed)) std::abort();
}

// A file gives what its pixels do, and is refused if LoadImage refuses it.
void CompareFile(const Node& fused, const FusedResize& of_pixels, const Tensor& levels,
                 const LoadedFile& file) {
  const Tensor& pixels = file.pixels.tensor();
  Result whole(levels.type), decoded(levels.type);
  const bool is_valid = !file.is_damaged && Succeeds([&] { of_pixels.Run(levels, pixels, whole); });
  if (Succeeds([&] { fused.Run({levels, file.encoded}, decoded); }) != is_valid) std::abort();
  if (is_valid && !(whole == decoded && decoded.lengths == pixels.shape)) std::abort();
}

}  // namespace

LoadedFile::LoadedFile(const Attributes& attributes, const Tensor& file) : encoded(file) {
  is_damaged = !Succeeds([&] { Node(*FindOp("LoadImage"), attributes).Run({file}, pixels); });
  if (pixels.tensor().shape.empty()) Fail("the file has no sound header");
}

const OpDefinition* ChooseFusedResize(const OpDefinition& definition, Choices& choices) {
  const std::string name = definition.name;
  if (name == "FusedFloat32")
    return FindOp(
        choices.Among({"ResizeNearest", "ResizeBilinear", "ResizeBilinearBordered", "ResizeSeparable"}));
  if (name != "FusedUint8" && name != "FusedFile") return nullptr;
  return FindOp(
      choices.Among({"ResizeFixedPoint", "ResizeFixedPoint", "ResizeFixedPoint", "ResizeFixedPointWide",
                     "ResizeSeparableRounded", "ResizeMeanFixedPoint", "ResizeMeanRounded", "ResizeNearest",
                     "ResizeSeparable", "ResizeBilinear", "ResizeBilinearBordered", "ResizeBilinearInteger",
                     "ResizeBilinearIntegerBordered"}));
}

void RunFusedCall(const OpDefinition& fused, const OpDefinition& resize, const std::vector<Tensor>& inputs,
                  const std::optional<LoadedFile>& file, FusedAttributes& given, Choices& choices,
                  Context& context, Type& output_type) {
  const bool is_first = given.Int("height_axis") == 2,
             looks_up = output_type == Type::kUint8 && choices.Between(0, 2);
  Tensor image = inputs[0];
  const bool is_single = image.shape.size() == 4 && image.shape[0] == 1;
  if (is_single) image.shape.erase(image.shape.begin());
  const std::string axes = file ? "HWC" : std::string(is_first ? "NCHW" : "NHWC").substr(is_single);
  given.strings.insert({{"resize", resize.name}, {"rule", RuleText(inputs, choices)}, {"input_axes", axes}});
  given.strings["output_axes"] =
      looks_up ? choices.Among({"NCHW", "NCHW", "NHWC", "NHWC", "CHW", "HW"}) : axes;
  if (looks_up) output_type = choices.Among({Type::kUint8, Type::kFloat16, Type::kInt32, Type::kInt64});
  std::vector<uint8_t> entries(looks_up * 2 * kLevelCount * ElementSize(output_type));
  for (uint8_t& byte : entries) byte = choices.Noise();
  const Tensor levels{output_type, {looks_up * 2, kLevelCount}, entries.data()};
  if (file) {
    if (ElementSize(output_type) != 0) CompareFile(Node(fused, given), FusedResize(given), levels, *file);
    return;
  }
  Node(fused, given).Run({levels, image}, context);
  if (axes == "HWC" && image.type == Type::kUint8 && ElementCount(image.shape) != 0 && image.shape[2] <= 4)
    CompareStreamed(FusedResize(given), levels, image, choices);
}

}  // namespace halfpixel::fuzz
