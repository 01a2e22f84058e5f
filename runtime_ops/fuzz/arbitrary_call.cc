#include "arbitrary_call.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "choices.h"
#include "fused_call.h"
#include "ops/checks.h"
#include "ops/registry.h"

namespace halfpixel::fuzz {
namespace {

using Type = ElementType;

// Keeps a call quick. Hosts refuse large outputs too, when memory runs out.
constexpr int64_t kMostElements = 1 << 17;

bool EndsWith(const std::string& text, const std::string& ending) {
  return text.size() >= ending.size() &&
         text.compare(text.size() - ending.size(), ending.size(), ending) == 0;
}

bool HasInput(const OpDefinition& definition, const std::string& name) {
  return std::any_of(definition.inputs.begin(), definition.inputs.end(),
                     [&](const OpDefinition::Input& input) { return name == input.name; });
}

template <typename T>
void ReplaceNans(std::vector<uint8_t>& bytes) {
  T* values = reinterpret_cast<T*>(bytes.data());
  std::replace_if(
      values, values + bytes.size() / sizeof(T), [](T value) { return std::isnan(value); }, 0.25f);
}

// Knows inputs and attributes by their names, and what is valid for them.
class ArbitraryCall final : public Attributes, public Context {
 public:
  ArbitraryCall(const OpDefinition& definition, Choices& choices, std::string_view file)
      : definition_(definition),
        file_(file),
        choices_(choices),
        type_(ChooseType()),
        channels_first_((std::string(definition.name).find("Resize") == 0 || Takes("row_positions")) &&
                        choices.Between(0, 3) == 3),
        quantized_(choices.Between(0, 2) == 2),
        images_(choices.Between(1, 3)),
        boxes_(choices.Between(1, 4)),
        channels_(choices.Among({1, 2, 3, 3, 4, 5, 7, 8, 9, 16, 21, 70})) {
    for (Axis& axis : axes_) axis = {ChooseSide(), ChooseSide(), choices.Among({1, 2, 4, 9, 40})};
    depth_ = {choices.Between(1, 4), choices.Between(1, 5), choices.Between(1, 3)};
    truncates_ = Takes("row_ties") && choices.Between(0, 1);
    if (truncates_) axes_[0].taps = axes_[1].taps = 2;
    if (axes_[0].input_size * axes_[1].input_size * channels_ * images_ > kMostElements) channels_ = 1;
  }

  // `fused` is an op that is to run this one inside it.
  uint64_t Run(const OpDefinition* fused) {
    if (fused) type_ = fused->inputs[1].type;
    FusedAttributes attributes(*this);
    std::optional<LoadedFile> file;
    if (fused && HasInput(*fused, "encoded"))
      FitTo(file.emplace(attributes, FileAsBytes()).pixels.tensor().shape);
    std::vector<Tensor> inputs;
    for (const OpDefinition::Input& input : definition_.inputs) inputs.push_back(MakeInput(input));
    output_type_ = definition_.OutputType(inputs[0].type);
    if (fused) {
      RunFusedCall(*fused, definition_, inputs, file, attributes, choices_, *this, output_type_);
    } else {
      Node(definition_, *this).Run(inputs, *this);
    }
    return Digest();
  }

  int64_t Int(const char* attribute) const override {
    const std::string name = attribute;
    // Never wild, since a small file can then take any amount of memory.
    if (name == "max_pixels") return 1 << 16;
    if (choices_.Rarely()) return choices_.WildInt();
    if (name.find("max_") == 0) return 1 << 20;
    if (name == "channels") return choices_.Among({0, 0, 1, 3, 3, 4});
    if (name == "jpeg_shrink") return 1 << choices_.Between(0, 3);
    if (name.find("jpeg_") == 0) return choices_.Between(0, 1);
    if (name == "height_axis") return 1 + channels_first_;
    if (name == "width_axis") return 2 + channels_first_;
    if (name == "truncates") return truncates_;
    if (name == "edge") return choices_.Between(0, 3);
    if (name == "axis") return choices_.Between(0, 2);
    if (name == "output_min") return type_ == Type::kUint8 ? 0 : type_ == Type::kInt8 ? INT8_MIN : INT16_MIN;
    if (name == "output_max")
      return type_ == Type::kUint8 ? UINT8_MAX : type_ == Type::kInt8 ? INT8_MAX : INT16_MAX;
    if (EndsWith(name, "zero_point")) return quantized_ ? choices_.Between(-128, 127) : 0;
    return choices_.Between(0, 4);
  }

  float Float(const char* name) const override {
    if (choices_.Rarely()) return choices_.WildFloat();
    if (EndsWith(name, "scale")) return quantized_ ? 0.01f + 0.01f * choices_.Fraction() : 1;
    return EndsWith(name, "fraction") ? choices_.Fraction() : choices_.Between(0, 127);
  }

  std::string String(const char* name) const override {
    static const std::map<std::string, std::vector<std::string>> known = {
        {"arithmetic", {"lerp", "blend", "corners", "fused_corners", "fixed_point"}},
        {"rounding", {"half_away", "half_away", "toward_zero", "add_half"}},
        // Not sin or exp, whose last bit may differ between processors.
        {"operation", {"add",     "subtract", "multiply",   "divide",       "minimum",
                       "maximum", "less",     "less_equal", "equal",        "abs",
                       "floor",   "ceil",     "truncate",   "round_even",   "to_float32",
                       "where",   "take",     "join",       "running_sums", "running_sums_float32",
                       "largest"}},
        {"first_pass", {"vertical", "horizontal"}},
        {"formats", {"png,jpeg,gif,bmp,webp", "png,jpeg,gif,bmp,webp", "jpeg,bmp"}},
        {"frames", {"single", "first", "all", "by_format"}},
        {"jpeg_dct", {"fast", "accurate"}},
        {"pixel_format", {"RGB", "BGR", "Grayscale"}},
        {"loader", {"pillow", "opencv"}},
        {"colors", {"stored", "gray", "rgb", "stored", "gray", "rgb", "rgba", "bgr"}},
        {"orientation", {"ignore", "apply", "apply_to_copy"}},
        {"key", {"a", "b"}},
    };
    const auto values = known.find(name);
    if (values == known.end() || choices_.Rarely()) return "unknown";
    return values->second[choices_.Between(0, values->second.size() - 1)];
  }

  void ParallelFor(int64_t count, const std::function<void(int64_t)>& task) override {
    while (count-- > 0) task(count);
  }

 private:
  struct Axis {
    int64_t input_size;
    int64_t output_size;
    int64_t taps;
  };

  int64_t ChooseSide() { return choices_.Between(1, choices_.Among({3, 20, 20, 150})); }

  void FitTo(const Shape& image) {
    channels_first_ = false, images_ = 1;
    axes_[0].input_size = image[0], axes_[1].input_size = image[1], channels_ = image[2];
  }

  Type ChooseType() {
    if (choices_.Between(0, 3) == 3) return static_cast<Type>(choices_.Between(0, 17));
    return choices_.Among(
        {Type::kFloat32, Type::kFloat32, Type::kUint8, Type::kUint8, Type::kInt8, Type::kInt16});
  }

  bool Takes(const std::string& name) const { return HasInput(definition_, name); }

  const Axis& AxisOf(const std::string& name) const {
    return name.find("depth_") == 0 ? depth_ : axes_[name.find("row_") == 0 ? 0 : 1];
  }

  Shape ValidShape(const std::string& name) const {
    const Axis& axis = AxisOf(name);
    if (name == "X" && Takes("depth_indices")) {
      return {images_, std::min<int64_t>(channels_, 2), depth_.input_size, axes_[0].input_size,
              axes_[1].input_size};
    }
    if (EndsWith(name, "positions"))
      return {quantized_ ? 1 : images_, axes_[0].output_size, axes_[1].output_size};
    if (name == "X" && channels_first_) return {images_, channels_, axes_[0].input_size, axes_[1].input_size};
    if (name == "X") return {images_, axes_[0].input_size, axes_[1].input_size, channels_};
    if (name == "A") return {images_, boxes_, channels_};
    if (name == "B") return {quantized_ ? 1 : images_, boxes_, channels_};
    if (name == "C") return {boxes_, 1};
    if (name == "boxes") return {boxes_, 4};
    if (name == "box_indices") return {boxes_};
    if (name == "window") return {4};
    if (name == "corners") return {images_, 2};
    if (EndsWith(name, "size")) return {2};
    if (EndsWith(name, "windows")) return {axis.output_size, 2};
    if (EndsWith(name, "fractions") || EndsWith(name, "ties")) return {axis.output_size};
    if (EndsWith(name, "indices") || EndsWith(name, "weights")) {
      if (Takes("row_weights")) return {axis.output_size, axis.taps};
      return Takes("row_fractions") ? Shape{axis.output_size, 2} : Shape{axis.output_size};
    }
    return {};
  }

  void Break(Shape& shape) {
    const int axis = choices_.Between(0, shape.size());
    if (axis == static_cast<int>(shape.size())) return shape.resize(choices_.Between(0, 5), 1);
    shape[axis] = choices_.Between(0, 3);
    // An empty tensor may have sides of any size.
    const size_t other = choices_.Between(0, 7);
    if (shape[axis] == 0 && other < shape.size() && shape[other] != 0) {
      shape[other] = choices_.Among<int64_t>({1 << 27, INT32_MAX, INT64_MAX});
    }
  }

  Tensor FileAsBytes() const { return {Type::kUint8, {static_cast<int64_t>(file_.size())}, file_.data()}; }

  Tensor FileAsStrings() {
    strings_.assign(choices_.Among({1, 1, 1, 1, 0, 2}), std::string(file_));
    if (!strings_.empty()) strings_.back().append(choices_.Among({0, 0, 5}), '\0');
    return {Type::kString, {static_cast<int64_t>(strings_.size())}, strings_.data()};
  }

  Tensor MakeInput(const OpDefinition::Input& input) {
    if (input.takes_string && !choices_.Rarely())
      return choices_.Between(0, 1) ? FileAsBytes() : FileAsStrings();
    Tensor tensor{input.type == Type::kAny ? type_ : input.type, ValidShape(input.name), nullptr};
    if (choices_.Rarely()) tensor.type = ChooseType();
    if (choices_.Rarely()) Break(tensor.shape);
    if (tensor.type == Type::kString) tensor.type = Type::kAny;  // Strings are not plain bytes.
    const int64_t count = ElementCount(tensor.shape);
    // Exactly the right size, so that the sanitizer sees any access past it.
    std::vector<uint8_t>& bytes = buffers_.emplace_back(count * ElementSize(tensor.type));
    tensor.data = bytes.data();
    if (tensor.type == Type::kFloat32) {
      FillFloats(input.name, reinterpret_cast<float*>(bytes.data()), count);
    } else if (input.type == Type::kFloat64 && tensor.type == input.type) {
      const int64_t values = choices_.Between(1, 6);
      std::generate_n(reinterpret_cast<double*>(bytes.data()), count,
                      [&] { return choices_.Noise() % values / 2.0; });
    } else if (tensor.type == Type::kInt32 && input.type == Type::kInt32) {
      FillInts(input.name, reinterpret_cast<int32_t*>(bytes.data()), count);
    } else {
      for (uint8_t& byte : bytes) byte = choices_.Noise();
    }
    return tensor;
  }

  void FillFloats(const std::string& name, float* values, int64_t count) {
    const bool coarse = choices_.Between(0, 1), stretched = choices_.Between(0, 3) == 3;
    const bool padded = EndsWith(name, "weights");
    for (int64_t i = 0; i < count; ++i) {
      const float fraction = coarse ? choices_.Noise() % 1025 / 1024.0f : choices_.Fraction();
      values[i] = padded && choices_.Noise() % 4 == 0 ? 0 : stretched ? 2 * fraction - 0.5f : fraction;
      if (EndsWith(name, "positions")) values[i] = (3 * values[i] - 1) * AxisOf(name).input_size;
    }
    while (count > 0 && choices_.Between(0, 15) == 15) {
      const int64_t place = choices_.Noise() % count;
      values[place] = choices_.WildFloat();
    }
  }

  void FillInts(const std::string& name, int32_t* values, int64_t count) {
    const Axis& axis = AxisOf(name);
    const int64_t margin = EndsWith(definition_.name, "Bordered"),
                  taps = std::max<int64_t>(count / axis.output_size, 1);
    const bool scrambled = choices_.Between(0, 3) == 3;
    for (int64_t i = 0; i < count; ++i) {
      if (name == "box_indices") {
        values[i] = choices_.Noise() % images_;
      } else if (EndsWith(name, "size")) {
        values[i] = axes_[i % 2].output_size;
      } else if (EndsWith(name, "windows")) {
        const int64_t first = i % 2 == 0 ? 0 : values[i - 1];
        const int64_t room = std::min(axis.input_size - first, i % 2 == 0 ? axis.input_size : axis.taps);
        values[i] = first + choices_.Noise() % room;
      } else if (EndsWith(name, "indices")) {
        const int64_t regular = i / taps * axis.input_size / axis.output_size + i % taps - taps / 2;
        const int64_t index =
            scrambled ? static_cast<int64_t>(choices_.Noise() % (axis.input_size + 2)) - 1 : regular;
        values[i] = std::clamp(index, -margin, axis.input_size - 1 + margin);
      } else if (EndsWith(name, "weights")) {
        values[i] = scrambled && !truncates_ ? choices_.Noise() : IntegerWeight(taps);
      } else if (EndsWith(name, "ties") || name == "vertical_first") {
        values[i] = scrambled || count == 1 ? choices_.Noise() % 2 : 0;
      } else if (name == "tail" || name == "area" || name == "window") {
        values[i] = choices_.Between(0, 9);
      } else {
        values[i] = choices_.Between(-8, 8);
      }
    }
    if (count > 0 && choices_.Rarely()) {
      const int64_t place = choices_.Noise() % count;
      values[place] = choices_.Between(0, 1) ? choices_.WildInt() : values[place] + 1;
    }
  }

  // Of a size that seldom saturates the result.
  int32_t IntegerWeight(int64_t taps) {
    if (std::string(definition_.name).find("Mean") != std::string::npos) return choices_.Noise() % 4 != 0;
    const int64_t share = (Takes("row_ties") ? 1 << 11 : 1 << 22) / taps;
    if (choices_.Noise() % 4 == 0) return choices_.Noise() % 2 * share;
    return truncates_ ? choices_.Noise() % (share + 1) : choices_.Noise() % (3 * share) - share / 2;
  }

  void WriteStrings(const std::vector<std::string>& strings) override {
    for (const std::string& text : strings) output_.insert(output_.end(), text.begin(), text.end());
  }

  void* Allocate(const Shape& shape) override {
    if (ElementCount(shape) > kMostElements) Fail("out of memory");
    output_.assign(ElementCount(shape) * ElementSize(output_type_), 0xa5);
    return output_.data();
  }

  uint64_t Digest() {
    if (output_type_ == Type::kFloat32) ReplaceNans<float>(output_);
    if (output_type_ == Type::kFloat64) ReplaceNans<double>(output_);
    uint64_t digest = 0xcbf29ce484222325;  // FNV-1a
    for (const uint8_t byte : output_) digest = (digest ^ byte) * 0x100000001b3;
    return digest;
  }

  const OpDefinition& definition_;
  const std::string_view file_;
  Choices& choices_;
  Type type_;
  bool channels_first_;
  const bool quantized_;
  int64_t images_;
  const int64_t boxes_;
  int64_t channels_;
  bool truncates_;
  Axis axes_[2];
  Axis depth_;
  std::vector<std::vector<uint8_t>> buffers_;
  std::vector<std::string> strings_;
  Type output_type_ = Type::kAny;
  std::vector<uint8_t> output_;
};

}  // namespace

std::vector<const OpDefinition*> Ops(bool taking_a_file) {
  std::vector<const OpDefinition*> ops;
  for (const OpDefinition& definition : AllOps()) {
    if (HasInput(definition, "encoded") == taking_a_file) ops.push_back(&definition);
  }
  return ops;
}

std::optional<uint64_t> RunArbitraryCall(const OpDefinition& definition, const uint8_t* bytes, size_t size,
                                         std::string_view file) {
  Choices choices(bytes, size);
  try {
    const OpDefinition* resize = ChooseFusedResize(definition, choices);
    return ArbitraryCall(resize ? *resize : definition, choices, file).Run(resize ? &definition : nullptr);
  } catch (const std::runtime_error&) {
    return std::nullopt;
  }
}

}  // namespace halfpixel::fuzz
