#include "codecs/loaders/png_text.h"

#include <zlib.h>

#include <charconv>
#include <memory>
#include <new>

namespace halfpixel::codecs {
namespace {

// Removes and returns what precedes `end`.
std::optional<std::string_view> TakeUntil(std::string_view& text, char end) {
  const size_t at = text.find(end);
  if (at == text.npos) return std::nullopt;
  const std::string_view taken = text.substr(0, at);
  text.remove_prefix(at + 1);
  return taken;
}

// A truncated stream gives what it has.
std::optional<std::string> Inflated(std::string_view packed, size_t limit) {
  z_stream stream{};
  if (inflateInit(&stream) != Z_OK) throw std::bad_alloc();
  const std::unique_ptr<z_stream, int (*)(z_streamp)> owner(&stream, inflateEnd);
  stream.next_in = const_cast<uint8_t*>(BytesOf(packed).data);
  stream.avail_in = packed.size();
  std::string text;
  for (int status = Z_OK; status == Z_OK && text.size() <= limit;) {
    uint8_t block[4096];
    stream.next_out = block;
    stream.avail_out = sizeof block;
    status = inflate(&stream, Z_NO_FLUSH);
    if (status != Z_OK && status != Z_STREAM_END && status != Z_BUF_ERROR) return std::nullopt;
    text.append(block, stream.next_out);
  }
  return text;
}

}  // namespace

std::optional<PngText> ReadPngText(const PngChunk& chunk, size_t limit) {
  std::string_view rest = TextOf(chunk.content);
  const std::optional<std::string_view> key = TakeUntil(rest, '\0');
  if (!key) return std::nullopt;
  bool is_packed = chunk.type != "tEXt";
  if (chunk.type == "iTXt") {
    if (rest.size() < 2 || (rest[0] && rest[1])) return std::nullopt;
    is_packed = rest[0];
    rest.remove_prefix(2);
    // The language, and the key in it.
    if (!TakeUntil(rest, '\0') || !TakeUntil(rest, '\0')) return std::nullopt;
  } else if (is_packed) {
    if (rest.empty() || rest[0]) return std::nullopt;
    rest.remove_prefix(1);
  }
  std::optional<std::string> value = is_packed ? Inflated(rest, limit) : std::string(rest);
  if (!value) return std::nullopt;
  return PngText{*key, std::move(*value)};
}

std::optional<std::string> ReadRawProfile(std::string_view text) {
  // Not isspace, which follows the locale.
  constexpr std::string_view kSpaces = " \t\v\f\r";
  std::string digits, bytes;
  for (int line = 0; line < 3; ++line) {
    if (!TakeUntil(text, '\n')) return bytes;
  }
  for (const char c : text) {
    if (c == '\n' || (digits.empty() && kSpaces.find(c) != kSpaces.npos)) continue;
    if ((digits += c).size() < 2) continue;
    uint8_t byte = 0;
    if (std::from_chars(digits.data(), digits.data() + 2, byte, 16).ptr != digits.data() + 2)
      return std::nullopt;
    bytes += static_cast<char>(byte);
    digits.clear();
  }
  if (!digits.empty()) return std::nullopt;
  return bytes;
}

}  // namespace halfpixel::codecs
