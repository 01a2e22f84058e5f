// A file in memory, or a part of one, and the numbers in it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

namespace halfpixel::codecs {

static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "words are copied out of files, and into outputs");

struct Bytes {
  const uint8_t* data;
  size_t size;
};

inline std::string_view TextOf(Bytes bytes) {
  return {reinterpret_cast<const char*>(bytes.data), bytes.size};
}
inline Bytes BytesOf(std::string_view text) {
  return {reinterpret_cast<const uint8_t*>(text.data()), text.size()};
}
inline Bytes From(Bytes bytes, size_t at) { return {bytes.data + at, bytes.size - at}; }
inline bool HasAt(Bytes bytes, size_t at, std::string_view text) {
  return at <= bytes.size && TextOf(bytes).substr(at, text.size()) == text;
}

inline uint32_t BigEndian16(const uint8_t* p) { return p[0] << 8 | p[1]; }
inline uint32_t LittleEndian16(const uint8_t* p) { return p[0] | p[1] << 8; }
inline uint32_t LittleEndian32(const uint8_t* p) { return LittleEndian16(p) | LittleEndian16(p + 2) << 16; }
inline uint32_t BigEndian32(const uint8_t* p) { return BigEndian16(p) << 16 | BigEndian16(p + 2); }

}  // namespace halfpixel::codecs
