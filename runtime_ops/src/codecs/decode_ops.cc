// The ops that decode. docs/decoding.md specifies them.
#include <algorithm>
#include <charconv>
#include <cstring>

#include "codecs/decode.h"
#include "codecs/encoded_input.h"
#include "codecs/load.h"
#include "codecs/loaders/colors.h"
#include "host/process.h"
#include "ops/fused.h"

namespace halfpixel {
namespace {

using codecs::Frames;
using codecs::Sample;

codecs::Bytes FileIn(const Tensor& tensor) {
  const std::vector<std::string_view> files = StringsIn(tensor);
  if (files.size() != 1) Fail(tensor.name, " must hold one string, but has shape ", ShapeText(tensor.shape));
  const codecs::Bytes file = codecs::BytesOf(files[0]);
  // A client that builds a batch from NumPy has to pad its files to one length.
  return tensor.type == ElementType::kString ? codecs::WithoutPadding(file) : file;
}

int64_t LimitFromEnvironment(const char* variable, int64_t limit) {
  const std::string text = host::Variable(variable);
  if (text.empty()) return limit;
  const char* end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, limit);
  if (error != std::errc() || stop != end || limit < 1) {
    Fail(variable, " must be a positive whole number; got \"", text, "\"");
  }
  return limit;
}

codecs::Limits WithOverrides(const codecs::Limits& limits) {
  return {LimitFromEnvironment("HALFPIXEL_MAX_PIXELS", limits.pixels),
          LimitFromEnvironment("HALFPIXEL_MAX_FRAMES", limits.frames),
          LimitFromEnvironment("HALFPIXEL_MAX_DECODED_BYTES", limits.bytes)};
}

int ReadOneOf(const Attributes& attributes, const char* name, std::initializer_list<int> allowed) {
  const int64_t given = attributes.Int(name);
  std::string known;
  for (const int value : allowed) {
    if (given == value) return value;
    known += (known.empty() ? "" : ", ") + std::to_string(value);
  }
  Fail(name, " must be one of ", known, "; got ", given);
}

unsigned ReadFormats(const Attributes& attributes) {
  unsigned formats = 0;
  std::istringstream list(attributes.String("formats"));
  for (std::string name; std::getline(list, name, ',');) {
    const unsigned format = name == "png"    ? codecs::kPng
                            : name == "jpeg" ? codecs::kJpeg
                            : name == "gif"  ? codecs::kGif
                            : name == "bmp"  ? codecs::kBmp
                            : name == "webp" ? codecs::kWebp
                                             : 0u;
    if (!format) Fail("formats may list png, jpeg, gif, bmp and webp; got \"", name, "\"");
    formats |= format;
  }
  if (!formats) Fail("formats is empty");
  return formats;
}

codecs::DecodeOptions ReadOptions(const Attributes& attributes, Sample sample) {
  codecs::DecodeOptions options;
  options.sample = sample;
  options.formats = ReadFormats(attributes);
  options.channels = ReadOneOf(attributes, "channels", {0, 1, 3, 4});
  options.frames = ReadChoice<Frames>(attributes, "frames",
                                      {{"single", Frames::kSingle},
                                       {"first", Frames::kFirst},
                                       {"all", Frames::kAll},
                                       {"by_format", Frames::kByFormat}});
  options.jpeg.accurate_dct = ReadChoice<bool>(attributes, "jpeg_dct", {{"fast", false}, {"accurate", true}});
  options.jpeg.fancy_upsampling = ReadInt(attributes, "jpeg_fancy_upsampling", 0, 1);
  options.jpeg.shrink = ReadOneOf(attributes, "jpeg_shrink", {1, 2, 4, 8});
  options.jpeg.recover_truncated = ReadInt(attributes, "jpeg_recover_truncated", 0, 1);
  options.jpeg.min_fraction = attributes.Float("jpeg_min_fraction");
  options.limits = WithOverrides(
      {attributes.Int("max_pixels"), attributes.Int("max_frames"), attributes.Int("max_bytes")});
  return options;
}

codecs::Allocate ImageIn(Context& context) {
  return [&context](const Shape& shape) {
    CheckElementLimit("an image", shape);
    try {
      return context.AllocateOutput(shape);
    } catch (const std::exception& error) {
      Fail("no memory for an image of shape ", ShapeText(shape), ": ", error.what());
    }
  };
}

class DecodeOp : public Op {
 public:
  DecodeOp(const Attributes& attributes, Sample sample) : options_(ReadOptions(attributes, sample)) {}

  void Run(const std::vector<Tensor>& inputs, Context& context) const override {
    codecs::DecodeOptions options = options_;
    if (inputs.size() > 1) {
      CheckShape(inputs[1], {4});
      const int32_t* window = inputs[1].As<int32_t>();
      options.jpeg.window = {window[0], window[1], window[2], window[3]};
    }
    codecs::Decode(FileIn(inputs[0]), options, ImageIn(context));
  }

 private:
  codecs::DecodeOptions options_;
};

// ONNX's own op, with the pixels of its reference implementation.
class ImageDecoderOp : public Op {
 public:
  explicit ImageDecoderOp(const Attributes& attributes)
      : order_(ReadChoice<Order>(attributes, "pixel_format",
                                 {{"RGB", Order::kRgb}, {"BGR", Order::kBgr}, {"Grayscale", Order::kGray}})) {
    options_.channels = 3;
    options_.frames = Frames::kFirst;
    options_.bmp_full_header = true;
    options_.jpeg.accurate_dct = true;
    options_.limits = WithOverrides(options_.limits);
  }

  void Run(const std::vector<Tensor>& inputs, Context& context) const override {
    Buffer rgb(ElementType::kUint8);
    Shape shape{0, 0, 3};
    try {
      codecs::Decode(FileIn(inputs[0]), options_, ImageIn(rgb));
      shape = rgb.tensor().shape;
    } catch (const codecs::DamagedFile&) {
      // The standard asks for an empty image.
    }
    if (order_ == Order::kGray) shape[2] = 1;
    Convert(rgb.tensor().As<uint8_t>(), shape[0] * shape[1], context.AllocateOutput<uint8_t>(shape));
  }

 private:
  enum class Order { kRgb, kBgr, kGray };

  void Convert(const uint8_t* rgb, int64_t pixels, uint8_t* out) const {
    const uint8_t* end = rgb + 3 * pixels;
    if (order_ == Order::kRgb) {
      std::copy(rgb, end, out);
    } else if (order_ == Order::kBgr) {
      for (; rgb < end; rgb += 3) out = std::reverse_copy(rgb, rgb + 3, out);
    } else {
      for (; rgb < end; rgb += 3) *out++ = codecs::kPillowGray(codecs::kReadRgb(rgb));
    }
  }

  Order order_;
  codecs::DecodeOptions options_;
};

codecs::LoadOptions ReadLoadOptions(const Attributes& attributes) {
  using codecs::Colors, codecs::Loader, codecs::Orienting;
  codecs::LoadOptions options;
  options.loader =
      ReadChoice<Loader>(attributes, "loader", {{"pillow", Loader::kPillow}, {"opencv", Loader::kOpenCv}});
  const bool is_pillow = options.loader == Loader::kPillow;
  options.colors =
      ReadChoice<Colors>(attributes, "colors",
                         {{"stored", Colors::kStored},
                          {"gray", Colors::kGray},
                          {"rgb", Colors::kRgb},
                          {is_pillow ? "rgba" : "bgr", is_pillow ? Colors::kRgba : Colors::kBgr}});
  options.orienting = ReadChoice<Orienting>(attributes, "orientation",
                                            {{"ignore", Orienting::kIgnore},
                                             {"apply", Orienting::kApply},
                                             {"apply_to_copy", Orienting::kApplyToCopy}});
  options.limits = WithOverrides({attributes.Int("max_pixels"), 1, attributes.Int("max_bytes")});
  return options;
}

class LoadImageOp : public Op {
 public:
  explicit LoadImageOp(const Attributes& attributes) : options_(ReadLoadOptions(attributes)) {}

  void Run(const std::vector<Tensor>& inputs, Context& context) const override {
    codecs::Load(FileIn(inputs[0]), options_, ImageIn(context));
  }

 private:
  codecs::LoadOptions options_;
};

class FusedFileOp : public Op {
 public:
  explicit FusedFileOp(const Attributes& attributes)
      : options_(ReadLoadOptions(attributes)), fused_(attributes) {}

  void Run(const std::vector<Tensor>& inputs, Context& context) const override {
    const codecs::Bytes file = FileIn(inputs[1]);
    if (const auto rows = codecs::OpenRows(file, options_)) {
      context.WriteLengths(rows->image().UprightShape());
      return fused_.Run(inputs[0], *rows, context);
    }
    Buffer image(ElementType::kUint8);
    codecs::Load(file, options_, ImageIn(image));
    context.WriteLengths(image.tensor().shape);
    fused_.Run(inputs[0], image.tensor(), context);
  }

 private:
  codecs::LoadOptions options_;
  FusedResize fused_;
};

class JpegShapeOp : public Op {
 public:
  explicit JpegShapeOp(const Attributes&) {}

  void Run(const std::vector<Tensor>& inputs, Context& context) const override {
    const std::array<int32_t, 3> shape = codecs::ReadJpegShape(FileIn(inputs[0]));
    std::copy(shape.begin(), shape.end(), context.AllocateOutput<int32_t>({3}));
  }
};

class FileHeadOp : public Op {
 public:
  explicit FileHeadOp(const Attributes& attributes) : length_(ReadInt(attributes, "length", 1, 4096)) {}

  void Run(const std::vector<Tensor>& inputs, Context& context) const override {
    const codecs::Bytes file = FileIn(inputs[0]);
    auto* head = context.AllocateOutput<int32_t>({length_});
    std::fill_n(head, length_, -1);
    std::copy_n(file.data, std::min<size_t>(length_, file.size), head);
  }

 private:
  int64_t length_;
};

}  // namespace

OpDefinition DefineJpegShape() {
  return {"JpegShape", {kEncodedInput}, ElementType::kInt32, Create<JpegShapeOp>};
}

OpDefinition DefineFileHead() {
  return {"FileHead", {kEncodedInput}, ElementType::kInt32, Create<FileHeadOp>};
}

OpDefinition DefineDecodeUint8() {
  return {"DecodeUint8", {kEncodedInput}, ElementType::kUint8, Create<DecodeOp, Sample::kUint8>};
}

OpDefinition DefineDecodeUint16() {
  return {"DecodeUint16", {kEncodedInput}, ElementType::kUint16, Create<DecodeOp, Sample::kUint16>};
}

OpDefinition DefineDecodeFloat32() {
  return {"DecodeFloat32", {kEncodedInput}, ElementType::kFloat32, Create<DecodeOp, Sample::kFloat32>};
}

OpDefinition DefineDecodeWindow() {
  return {"DecodeWindow",
          {kEncodedInput, {"window", ElementType::kInt32}},
          ElementType::kUint8,
          Create<DecodeOp, Sample::kUint8>};
}

OpDefinition DefineLoadImage() {
  return {"LoadImage", {kEncodedInput}, ElementType::kUint8, Create<LoadImageOp>};
}

OpDefinition DefineFusedFile() {
  return {"FusedFile",
          {{"levels", ElementType::kAny}, {"encoded", ElementType::kUint8}},
          ElementType::kAny,
          Create<FusedFileOp>,
          /*gives_lengths=*/true};
}

OpDefinition DefineImageDecoder() {
  return {"ImageDecoder", {kEncodedInput}, ElementType::kUint8, Create<ImageDecoderOp>};
}

}  // namespace halfpixel
