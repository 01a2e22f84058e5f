#include "codecs/decode.h"

#include <algorithm>
#include <new>
#include <string_view>

#include "codecs/formats.h"

namespace halfpixel::codecs {
namespace {

using namespace std::string_view_literals;

struct Signature {
  const char* name;
  std::string_view magic;
  size_t offset = 0;
  unsigned format = 0;  // stays 0 for the formats that we only name
  void (*decode)(Bytes, const DecodeOptions&, Output&) = nullptr;
};

constexpr Signature kSignatures[] = {
    {"PNG", "\x89PNG\r\n\x1a\n"sv, 0, kPng, DecodePng},
    {"JPEG", "\xff\xd8\xff"sv, 0, kJpeg, DecodeJpeg},
    {"GIF", "GIF8"sv, 0, kGif, DecodeGif},
    {"BMP", "BM"sv, 0, kBmp, DecodeBmp},
    {"WebP", "WEBP"sv, 8, kWebp, DecodeWebp},
    {"JPEG XL", "\xff\x0a"sv},
    {"JPEG XL", "\0\0\0\x0cJXL "sv},
    {"JPEG 2000", "\0\0\0\x0cjP  "sv},
    {"JPEG 2000", "\xff\x4f\xff\x51"sv},
    {"TIFF", "II*\0"sv},
    {"TIFF", "MM\0*"sv},
    {"AVIF", "ftypavif"sv, 4},
    {"HEIC", "ftypheic"sv, 4},
    {"PNM", "P1"sv},
    {"PNM", "P2"sv},
    {"PNM", "P3"sv},
    {"PNM", "P4"sv},
    {"PNM", "P5"sv},
    {"PNM", "P6"sv},
};

const Signature* Sniff(Bytes file) {
  for (const Signature& signature : kSignatures) {
    if (HasAt(file, signature.offset, signature.magic)) return &signature;
  }
  return nullptr;
}

std::string Names(unsigned formats) {
  std::string names;
  for (const Signature& signature : kSignatures) {
    if (!(signature.format & formats)) continue;
    formats &= ~signature.format;
    names += (names.empty() ? "" : formats ? ", " : " or ") + std::string(signature.name);
  }
  return names;
}

}  // namespace

void RefuseFormat(const std::string& name, unsigned formats) {
  throw DecodeError(name + " images are not supported: this model takes " + Names(formats));
}

Format Identify(Bytes file, unsigned formats) {
  if (file.size == 0) throw DamagedFile("the image file is empty");
  const Signature* signature = Sniff(file);
  if (!signature) throw DamagedFile("unknown image format: this model takes " + Names(formats));
  const std::string name = signature->name;
  if (!signature->decode || (signature->format & ~formats & kWebp)) RefuseFormat(name, formats);
  if (!(signature->format & formats)) {
    throw DecodeError("the file is a " + name + ", and this model takes " + Names(formats));
  }
  return static_cast<Format>(signature->format);
}

void Decode(Bytes file, const DecodeOptions& options, const Allocate& allocate) {
  const Format format = Identify(file, options.formats);
  const Signature* signature = Sniff(file);
  const std::string name = signature->name;
  if (options.jpeg.window && format != kJpeg) {
    throw DecodeError("the file is a " + name + ", and only a JPEG can be cropped while it is decoded");
  }
  Output output(options, allocate);
  try {
    signature->decode(file, options, output);
  } catch (const std::bad_alloc&) {
    throw DecodeError("out of memory while decoding a " + name);
  }
}

Bytes WithoutPadding(Bytes file) {
  if (!HasAt(file, 0, "BM") || file.size < 6) return file;
  const size_t declared = LittleEndian32(file.data + 2);
  const auto is_zero = [](uint8_t byte) { return byte == 0; };
  // Some writers put the header's length or zero in that field, and their black pixels are not padding.
  const bool padded = declared < file.size && declared > 14 && declared > LittleEndian32(file.data + 10) &&
                      std::all_of(file.data + declared, file.data + file.size, is_zero);
  return {file.data, padded ? declared : file.size};
}

}  // namespace halfpixel::codecs
