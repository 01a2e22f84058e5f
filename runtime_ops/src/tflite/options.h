// A custom op's options: a FlexBuffers map, read with every offset checked. docs/litert.md specifies it.
#pragma once

#include <optional>
#include <string_view>

#include "ops/op.h"

namespace halfpixel::litert {

class Options final : public Attributes {
 public:
  // Borrows `bytes`. Throws OpError if they are not a map, or are in a later format.
  explicit Options(std::string_view bytes);

  bool Has(const char* name) const { return Find(name).has_value(); }

  int64_t Int(const char* name) const override;
  float Float(const char* name) const override;
  std::string String(const char* name) const override;

 private:
  struct Value {
    size_t position;
    int type;
    size_t target_width;  // Of the length that precedes a string.
  };

  std::optional<Value> Find(const char* name) const;
  Value Require(const char* name, int type, const char* type_name) const;

  std::string_view Bytes(uint64_t position, uint64_t count) const;
  uint64_t Unsigned(uint64_t position, uint64_t width) const;
  // Where the backward offset that is stored at `position` leads.
  size_t Follow(uint64_t position, uint64_t width) const;

  std::string_view bytes_;
  size_t count_, keys_, key_width_, values_, value_width_;
};

}  // namespace halfpixel::litert
