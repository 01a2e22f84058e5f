#include "codecs/jpeg.h"

#include <tuple>

#include "codecs/loaders/exif.h"
#include "codecs/loaders/formats.h"

namespace halfpixel::codecs {
namespace {

using namespace std::string_view_literals;

constexpr int kScan = 0xda, kApp0 = 0xe0, kApp1 = 0xe1, kAdobe = 0xee;
constexpr std::string_view kXmpPrefix = "http://ns.adobe.com/xap/1.0/\0"sv;

// Calls `take` with each marker before the first scan, and its content. libjpeg reports any damage later.
template <typename Take>
void ForEachSegment(Bytes file, Take take) {
  for (size_t at = 2; at + 4 <= file.size;) {
    const int marker = file.data[at + 1];
    if (file.data[at++] != 0xff || marker == 0xff || marker == 0) continue;
    if (marker == kScan) return;
    const bool is_bare = marker == 1 || (marker >= 0xd0 && marker <= 0xd9);
    const size_t length = is_bare ? 0 : std::max<size_t>(BigEndian16(file.data + at + 1), 2);
    if (length > file.size - ++at) return;
    take(marker, is_bare ? Bytes{} : Bytes{file.data + at + 2, length - 2});
    at += length;
  }
}

int ReadPillowOrientation(Bytes file, Orienting orienting) {
  std::string exif;
  Bytes xmp{};
  bool states_dpi = false;
  ForEachSegment(file, [&](int marker, Bytes content) {
    const bool is_jfif = marker == kApp0 && HasAt(content, 0, "JFIF");
    if (marker < 0xc0) DamagedJpeg("it has an unknown marker");
    if ((is_jfif || (marker == kAdobe && HasAt(content, 0, "Adobe"))) && content.size < 7) {
      DamagedJpeg("its JFIF or Adobe segment is too short");
    }
    states_dpi |= is_jfif && content.size >= 12 && (content.data[7] == 1 || content.data[7] == 2);
    if (marker != kApp1) return;
    if (HasAt(content, 0, kExifPrefix)) exif += TextOf(From(content, exif.empty() ? 0 : kExifPrefix.size()));
    if (HasAt(content, 0, kXmpPrefix)) xmp = content;
  });
  // Pillow looks in the EXIF data for a resolution that it lacks, forgives a failure, and never looks again.
  const bool is_forgiven = orienting == Orienting::kApply && !states_dpi && !PillowReadsExif(BytesOf(exif));
  return orienting == Orienting::kIgnore || is_forgiven ? 1 : PillowOrientation(BytesOf(exif), xmp);
}

int ReadOpenCvOrientation(Bytes file) {
  std::optional<int> orientation;
  ForEachSegment(file, [&](int marker, Bytes content) {
    if (!orientation && marker == kApp1 && HasAt(content, 0, kExifPrefix)) {
      orientation = OpenCvOrientation(From(content, kExifPrefix.size()));
    }
  });
  return orientation.value_or(1);
}

// Both loaders take the inks as stored inverted, as Adobe does, whether the file has its marker or not.
Conversion FromPillowInks(Colors colors) {
  if (colors == Colors::kStored) {
    return EachPixel(4, [](const uint8_t* p) {
      return std::array<uint8_t, 4>{uint8_t(~p[0]), uint8_t(~p[1]), uint8_t(~p[2]), uint8_t(~p[3])};
    });
  }
  const auto read = [](const uint8_t* p) {
    const auto light = [&](int c) -> uint8_t { return p[3] - ((255 - p[c]) * p[3] + 127) / 255; };
    return Rgba{light(0), light(1), light(2)};
  };
  return ToColors(4, colors, read, kPillowGray);
}

Conversion FromOpenCvInks(Colors colors) {
  const auto read = [](const uint8_t* p) {
    const auto light = [&](int c) -> uint8_t { return p[3] - ((255 - p[c]) * p[3] >> 8); };
    return Rgba{light(0), light(1), light(2)};
  };
  return ToColors(4, colors, read, kCodecGray);
}

// What libjpeg is asked for, and what the loader makes of that.
using Coloring = std::pair<JpegColors, Conversion>;

Coloring PillowColoring(int components, Colors asked) {
  if (components == 4) return {JpegColors::kCmyk, FromPillowInks(asked)};
  const Colors colors = Resolved(asked, components == 1 ? Colors::kGray : Colors::kRgb);
  if (components == 1 && colors == Colors::kGray) return {JpegColors::kGray, Unconverted(1)};
  return {JpegColors::kRgb, FromRgb(3, colors, kPillowGray)};
}

Coloring OpenCvColoring(int components, Colors asked) {
  const Colors colors = Resolved(asked, components == 1 ? Colors::kGray : Colors::kBgr);
  if (components == 4) return {JpegColors::kCmyk, FromOpenCvInks(colors)};
  if (colors == Colors::kGray) return {JpegColors::kGray, Unconverted(1)};
  return {colors == Colors::kRgb ? JpegColors::kRgb : JpegColors::kBgr, Unconverted(3)};
}

class LoadedRows final : public RowReader {
 public:
  LoadedRows(Bytes file, const LoadOptions& options, Orientation orientation)
      : jpeg_(file, /*checks_end=*/options.loader == Loader::kPillow) {
    const auto coloring = options.loader == Loader::kPillow ? PillowColoring : OpenCvColoring;
    std::tie(colors_, conversion_) = coloring(jpeg_.components(), options.colors);
    image_ = {jpeg_.height(), jpeg_.width(), conversion_.channels, orientation};
  }

  const StoredImage& image() const override { return image_; }

  void Start(int64_t first_column, int64_t columns) override {
    jpeg_.Start(colors_, first_column, columns);
    if (conversion_.apply) unconverted_.resize(columns * conversion_.stored_bytes);
  }

  void Read(int64_t row, uint8_t* target) override {
    if (unconverted_.empty()) return jpeg_.Read(row, target);
    jpeg_.Read(row, unconverted_.data());
    conversion_.apply(unconverted_.data(), unconverted_.size() / conversion_.stored_bytes, target);
  }

  void Finish() override { jpeg_.Finish(); }

 private:
  JpegReader jpeg_;
  JpegColors colors_;
  Conversion conversion_;
  StoredImage image_;
  std::vector<uint8_t> unconverted_;
};

}  // namespace

std::unique_ptr<RowReader> JpegRows(Bytes file, const LoadOptions& options) {
  const int orientation = options.loader == Loader::kPillow ? ReadPillowOrientation(file, options.orienting)
                          : options.orienting == Orienting::kIgnore ? 1
                                                                    : ReadOpenCvOrientation(file);
  return std::make_unique<LoadedRows>(file, options, orientation);
}

void LoadJpeg(Bytes file, const LoadOptions& options, Canvas& canvas) {
  const std::unique_ptr<RowReader> rows = JpegRows(file, options);
  const auto [height, width, channels, orientation] = rows->image();
  uint8_t* pixels = canvas.Start(height, width, Unconverted(channels), orientation);
  rows->Start(0, width);
  for (int64_t y = 0; y < height; ++y) rows->Read(y, pixels + y * width * channels);
  rows->Finish();
}

}  // namespace halfpixel::codecs
