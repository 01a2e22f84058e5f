#include "codecs/envelopes.h"

#include <array>
#include <cstring>

#include "codecs/decode.h"

namespace halfpixel::codecs {
namespace {

constexpr std::array<int8_t, 256> kSextets = [] {
  constexpr char kAlphabet[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";
  std::array<int8_t, 256> sextets{};
  for (int8_t& sextet : sextets) sextet = -1;
  for (int8_t i = 0; i < 64; ++i) sextets[kAlphabet[i]] = i;
  return sextets;
}();

[[noreturn]] void RefuseExample() { throw DecodeError("the input is not a serialized tf.Example"); }

// Reads protobuf's wire format.
class Fields {
 public:
  enum Wire { kVarint = 0, kFixed64 = 1, kDelimited = 2, kFixed32 = 5 };

  // No field starts within the last `padding` bytes.
  explicit Fields(std::string_view message, size_t padding = 0) : rest_(message), padding_(padding) {}

  bool Next() {
    if (rest_.size() <= padding_) return false;
    const uint64_t tag = Varint();
    number = tag >> 3;
    wire = tag & 7;
    const std::string_view start = rest_;
    if (wire == kVarint) {
      Varint();
      data = start.substr(0, start.size() - rest_.size());
    } else if (wire == kDelimited || wire == kFixed32 || wire == kFixed64) {
      const uint64_t size = wire == kDelimited ? Varint() : wire == kFixed32 ? 4 : 8;
      if (size > rest_.size()) RefuseExample();
      data = rest_.substr(0, size);
      rest_.remove_prefix(size);
    } else {
      RefuseExample();
    }
    return true;
  }

  // Skips to the next string or message of that number.
  bool Next(uint64_t wanted) {
    while (Next()) {
      if (number == wanted && wire == kDelimited) return true;
    }
    return false;
  }

  uint64_t Varint() {
    uint64_t value = 0;
    for (int shift = 0; shift < 64 && !rest_.empty(); shift += 7) {
      const uint8_t byte = rest_.front();
      rest_.remove_prefix(1);
      value |= uint64_t{byte & 127u} << shift;
      if (byte < 128) return value;
    }
    RefuseExample();
  }

  bool empty() const { return rest_.empty(); }

  uint64_t number = 0;
  int wire = 0;
  std::string_view data;

 private:
  std::string_view rest_;
  size_t padding_;
};

// Numbers may be packed into one field, or have one each.
Feature ReadFeature(std::string_view message) {
  Fields list(message);
  if (!list.Next() || list.wire != Fields::kDelimited || list.number < 1 || list.number > 3) RefuseExample();
  Feature feature;
  feature.kind = static_cast<Feature::Kind>(list.number);
  for (Fields values(list.data); values.Next();) {
    const bool delimited = values.wire == Fields::kDelimited;
    if (values.number != 1) RefuseExample();
    if (feature.kind == Feature::kString && delimited) {
      feature.strings.emplace_back(values.data);
    } else if (feature.kind == Feature::kFloat32 && (delimited || values.wire == Fields::kFixed32)) {
      if (values.data.size() % sizeof(float) != 0) RefuseExample();
      for (size_t at = 0; at < values.data.size(); at += sizeof(float)) {
        std::memcpy(&feature.floats.emplace_back(), &values.data[at], sizeof(float));
      }
    } else if (feature.kind == Feature::kInt64 && (delimited || values.wire == Fields::kVarint)) {
      for (Fields packed(values.data); !packed.empty();) feature.integers.push_back(packed.Varint());
    } else {
      RefuseExample();
    }
  }
  return feature;
}

}  // namespace

std::string DecodeBase64(std::string_view text) {
  if (text.size() % 4 == 0) {
    for (int pad = 0; pad < 2 && !text.empty() && text.back() == '='; ++pad) text.remove_suffix(1);
  }
  if (text.size() % 4 == 1) throw DecodeError("the Base64 text is cut short");
  std::string bytes(text.size() * 3 / 4, '\0');
  uint32_t bits = 0;
  for (size_t at = 0, written = 0; at < text.size(); ++at) {
    const int sextet = kSextets[static_cast<uint8_t>(text[at])];
    if (sextet < 0) {
      throw DecodeError("character " + std::to_string(at) +
                        " is not web-safe Base64, which has - and _ for + and /, and no line breaks");
    }
    bits = bits << 6 | sextet;
    if (at % 4 != 0) bytes[written++] = static_cast<char>(bits >> (6 - 2 * (at % 4)));
  }
  return bytes;
}

Feature FindFeature(std::string_view example, std::string_view key) {
  std::string_view found;
  const size_t zeros = example.size() - (example.find_last_not_of('\0') + 1);
  for (Fields maps(example, zeros); maps.Next(1);) {
    for (Fields entries(maps.data); entries.Next(1);) {
      std::string_view name, value;
      for (Fields entry(entries.data); entry.Next();) {
        if (entry.wire != Fields::kDelimited || entry.number < 1 || entry.number > 2) RefuseExample();
        (entry.number == 1 ? name : value) = entry.data;
      }
      if (name == key && !value.empty()) found = value;
    }
  }
  return found.empty() ? Feature{} : ReadFeature(found);
}

}  // namespace halfpixel::codecs
