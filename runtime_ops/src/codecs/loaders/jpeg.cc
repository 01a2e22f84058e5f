#include "codecs/jpeg.h"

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

}  // namespace

void OpenJpeg(Bytes file, const LoadOptions& options, Canvas& canvas) {
  const int orientation = ReadPillowOrientation(file, options.orienting);
  ReadWholeJpeg(file, true, [&](int64_t height, int64_t width, int components) -> JpegTarget {
    const auto start = [&](Conversion how) {
      return canvas.Start(height, width, std::move(how), orientation);
    };
    if (components == 4) return {JpegColors::kCmyk, start(FromPillowInks(options.colors))};
    const Colors colors = Resolved(options.colors, components == 1 ? Colors::kGray : Colors::kRgb);
    if (components == 1 && colors == Colors::kGray) return {JpegColors::kGray, start(Unconverted(1))};
    return {JpegColors::kRgb, start(FromRgb(3, colors, kPillowGray))};
  });
}

void ImdecodeJpeg(Bytes file, const LoadOptions& options, Canvas& canvas) {
  const int orientation = options.orienting == Orienting::kIgnore ? 1 : ReadOpenCvOrientation(file);
  ReadWholeJpeg(file, false, [&](int64_t height, int64_t width, int components) -> JpegTarget {
    const auto start = [&](Conversion how) {
      return canvas.Start(height, width, std::move(how), orientation);
    };
    const Colors colors = Resolved(options.colors, components == 1 ? Colors::kGray : Colors::kBgr);
    if (components == 4) return {JpegColors::kCmyk, start(FromOpenCvInks(colors))};
    if (colors == Colors::kGray) return {JpegColors::kGray, start(Unconverted(1))};
    return {colors == Colors::kRgb ? JpegColors::kRgb : JpegColors::kBgr, start(Unconverted(3))};
  });
}

}  // namespace halfpixel::codecs
