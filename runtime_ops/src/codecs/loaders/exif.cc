#include "codecs/loaders/exif.h"

#include <algorithm>
#include <bitset>
#include <cstring>

namespace halfpixel::codecs {
namespace {

using namespace std::string_view_literals;

constexpr int kOrientationTag = 0x112;
constexpr uint64_t kHeaderSize = 8, kEntrySize = 12;

enum Type {
  kShort = 3,
  kLong,
  kRational,
  kSignedByte,
  kSignedShort = 8,
  kSignedLong,
  kSignedRational,
  kFloat,
  kDouble,
  kDirectory,
  kLong8 = 16
};
// Of each type, and 0 for those that Pillow passes over.
constexpr uint64_t kTypeSizes[] = {0, 1, 1, 2, 4, 8, 1, 1, 2, 4, 8, 4, 8, 4, 0, 0, 8};

struct Tiff {
  bool Holds(uint64_t at, uint64_t size) const { return at + size <= bytes.size; }

  uint64_t Number(uint64_t at, int size) const {
    const bool is_little = HasAt(bytes, 0, "II");
    uint64_t value = 0;
    for (int i = 0; i < size; ++i) value = value << 8 | bytes.data[at + (is_little ? size - 1 - i : i)];
    return value;
  }

  // The entries of the first directory that begin within the data.
  std::vector<uint64_t> Entries() const {
    std::vector<uint64_t> entries;
    if (!Holds(0, kHeaderSize) || !Holds(Number(4, 4), 2)) return entries;
    const uint64_t first = Number(4, 4) + 2, end = first + kEntrySize * Number(first - 2, 2);
    for (uint64_t at = first; at < end && Holds(at, 2); at += kEntrySize) entries.push_back(at);
    return entries;
  }

  Bytes bytes;
};

Bytes WithoutPrefixes(Bytes exif) {
  for (int i = 0; i < 2 && HasAt(exif, 0, kExifPrefix); ++i) exif = From(exif, kExifPrefix.size());
  return exif;
}

template <typename Real, typename Bits>
Real RealOf(Bits bits) {
  Real real;
  std::memcpy(&real, &bits, sizeof real);
  return real;
}

// Python compares numbers across types, so 6.0 and 12/2 turn an image too. Bytes and text never do.
int WholeValue(const Tiff& tiff, uint64_t type, uint64_t at) {
  double value = 0;
  if (type == kRational || type == kSignedRational) {
    const auto part = [&](uint64_t place) -> double {
      const uint32_t bits = tiff.Number(place, 4);
      return type == kRational ? int64_t{bits} : static_cast<int32_t>(bits);
    };
    if (part(at + 4) != 0) value = part(at) / part(at + 4);
  } else if (type == kFloat) {
    value = RealOf<float, uint32_t>(tiff.Number(at, 4));
  } else if (type == kDouble) {
    value = RealOf<double>(tiff.Number(at, 8));
  } else if (type >= kShort && type != 7) {
    value = tiff.Number(at, kTypeSizes[type]);
  }
  return value >= 1 && value <= 8 && value == static_cast<int>(value) ? static_cast<int>(value) : 1;
}

std::optional<int> PillowTag(const Tiff& tiff) {
  std::bitset<1 << 16> seen;
  uint64_t claimed = 0;
  for (const uint64_t entry : tiff.Entries()) {
    if (!tiff.Holds(entry, kEntrySize)) break;
    const uint64_t tag = tiff.Number(entry, 2), type = tiff.Number(entry + 2, 2);
    const uint64_t size = type < std::size(kTypeSizes) ? kTypeSizes[type] * tiff.Number(entry + 4, 4) : 0;
    if (seen[tag] || size == 0) continue;
    const uint64_t at = size > 4 ? tiff.Number(entry + 8, 4) : entry + 8;
    // Values that add up to more than the data are skipped, but one that lies outside it ends the directory.
    if (size > 4 && (claimed += size) > tiff.bytes.size) continue;
    if (!tiff.Holds(at, size)) break;
    if (tag == kOrientationTag) return WholeValue(tiff, type, at);
    seen[tag] = true;
  }
  return std::nullopt;
}

int XmpOrientation(std::string_view xmp) {
  constexpr std::string_view kName = "tiff:Orientation";
  for (size_t at; (at = xmp.find(kName)) != xmp.npos;) {
    xmp.remove_prefix(at + kName.size());
    const size_t digit = xmp.substr(0, 2) == "=\"" ? 2 : xmp.substr(0, 1) == ">" ? 1 : xmp.npos;
    if (digit < xmp.size() && xmp[digit] >= '0' && xmp[digit] <= '9') return xmp[digit] - '0';
  }
  return 1;
}

// Whether the value that OpenCV reads for an entry lies within the data. It goes by the tag, not the type.
bool OpenCvCanRead(const Tiff& tiff, uint64_t entry) {
  const auto rationals = [&](int count) {
    return tiff.Holds(entry, kEntrySize) && tiff.Holds(tiff.Number(entry + 8, 4), 8 * count);
  };
  switch (tiff.Number(entry, 2)) {
    case 0x10e:   // description
    case 0x10f:   // make
    case 0x110:   // model
    case 0x131:   // software
    case 0x132:   // date
    case 0x8298:  // copyright
    {
      if (!tiff.Holds(entry, kEntrySize)) return false;
      const uint64_t size = tiff.Number(entry + 4, 4);
      return size <= 4 || tiff.Holds(tiff.Number(entry + 8, 4), size);
    }
    case 0x11a:  // resolutions
    case 0x11b:
      return rationals(1);
    case 0x13e:  // white point
      return rationals(2);
    case 0x211:  // YCbCr coefficients
      return rationals(3);
    case 0x13f:  // primaries
    case 0x214:  // reference black and white
      return rationals(6);
    default:
      return tiff.Holds(entry, 10);
  }
}

}  // namespace

bool PillowReadsExif(Bytes exif) {
  exif = WithoutPrefixes(exif);
  constexpr std::string_view kHeads[] = {"MM\0*"sv, "II*\0"sv, "MM*\0"sv, "II\0*"sv, "MM\0+"sv};
  const auto starts = [&](std::string_view head) { return HasAt(exif, 0, head); };
  return exif.size == 0 || (exif.size >= kHeaderSize && std::any_of(kHeads, std::end(kHeads), starts));
}

int PillowOrientation(Bytes exif, Bytes xmp) {
  if (!PillowReadsExif(exif)) throw DamagedFile("invalid EXIF data: it has no TIFF header");
  const std::optional<int> tag = PillowTag({WithoutPrefixes(exif)});
  return tag ? *tag : XmpOrientation(TextOf(xmp));
}

std::optional<int> OpenCvOrientation(Bytes bytes) {
  const Tiff tiff{bytes};
  if (!tiff.Holds(0, kHeaderSize) || tiff.Number(2, 2) != 42) return std::nullopt;
  for (const uint64_t entry : tiff.Entries()) {
    if (!OpenCvCanRead(tiff, entry)) break;
    if (tiff.Number(entry, 2) == kOrientationTag) return tiff.Number(entry + 8, 2);
  }
  return std::nullopt;
}

}  // namespace halfpixel::codecs
