#include "codecs/png_profile.h"

#include <zlib.h>

#include <algorithm>
#include <new>
#include <string_view>

namespace halfpixel::codecs {
namespace {

constexpr size_t kMaxName = 79;
constexpr size_t kMaxSize = 8'000'000;
// The header ends with the number of tags, and their table follows it.
constexpr size_t kHeaderSize = 132, kTagSize = 12;

struct Fingerprint {
  uint32_t size, adler, crc;
};

constexpr Fingerprint kSrgbProfiles[] = {
    {3024, 0xa054d762, 0x5d5129ce},   // ICC, 2004
    {3048, 0x0a3fd9f6, 0x3b8772b9},   // ICC, version 2, with black scaling
    {3052, 0x4909e5e1, 0x427ebb21},   // and without
    {3144, 0xf784f3fb, 0x182ea552},   // HP and Microsoft, perceptual
    {3144, 0x0398f3fc, 0xf29e526d},   // and colorimetric
    {60960, 0x209c35d2, 0xbbef7812},  // ICC, version 4
    {60988, 0xfd2144a1, 0x306fd8ae},  // and its display class
};

// Inflates a stream piece by piece. What follows the last piece, its checksum too, may be damaged.
class Inflater {
 public:
  Inflater(const uint8_t* begin, const uint8_t* end) {
    stream_.next_in = const_cast<uint8_t*>(begin);
    stream_.avail_in = end - begin;
    if (inflateInit2(&stream_, 0) != Z_OK) throw std::bad_alloc();
  }
  Inflater(const Inflater&) = delete;
  ~Inflater() { inflateEnd(&stream_); }

  bool TryExtend(std::vector<uint8_t>& out, size_t size) {
    stream_.avail_out = size - out.size();
    out.resize(size);
    stream_.next_out = out.data() + size - stream_.avail_out;
    inflate(&stream_, Z_SYNC_FLUSH);
    return stream_.avail_out == 0;
  }

 private:
  z_stream stream_{};
};

bool IsValidHeader(const uint8_t* header) {
  const auto word = [&](int at) { return TextOf({header + at, 4}); };
  const size_t size = BigEndian32(header), version = header[8], intent = BigEndian32(header + 64);
  if (size < kHeaderSize || size > kMaxSize || (version >= 4 && size % 4 != 0)) return false;
  if (BigEndian32(header + 128) > (size - kHeaderSize) / kTagSize || intent >= 0xffff) return false;
  const std::string_view device = word(12), space = word(16), connection = word(20);
  return word(36) == "acsp" && device != "abst" && device != "link" && space == "RGB " &&
         (connection == "XYZ " || connection == "Lab ");
}

bool HoldsItsTags(const std::vector<uint8_t>& profile) {
  for (size_t tag = 0; tag < BigEndian32(&profile[128]); ++tag) {
    const uint8_t* entry = &profile[kHeaderSize + tag * kTagSize];
    if (uint64_t{BigEndian32(entry + 4)} + BigEndian32(entry + 8) > profile.size()) return false;
  }
  return true;
}

bool IsSrgb(const std::vector<uint8_t>& profile) {
  return std::any_of(std::begin(kSrgbProfiles), std::end(kSrgbProfiles), [&](const Fingerprint& known) {
    return known.size == profile.size() && known.adler == adler32(1, profile.data(), known.size) &&
           known.crc == crc32(0, profile.data(), known.size);
  });
}

}  // namespace

Profile ClassifyProfile(Bytes content) {
  // A name, a zero, the compression method and the stream.
  const uint8_t* end = content.data + content.size;
  const size_t name = std::find(content.data, end, 0) - content.data;
  if (name == 0 || name > kMaxName || name + 2 > content.size || content.data[name + 1] != 0) {
    return Profile::kInvalid;
  }
  Inflater inflater(content.data + name + 2, end);
  std::vector<uint8_t> profile;
  if (!inflater.TryExtend(profile, kHeaderSize) || !IsValidHeader(profile.data()) ||
      !inflater.TryExtend(profile, BigEndian32(profile.data())) || !HoldsItsTags(profile)) {
    return Profile::kInvalid;
  }
  return IsSrgb(profile) ? Profile::kSrgb : Profile::kOther;
}

}  // namespace halfpixel::codecs
