// The ops that unwrap a client's request. docs/decoding.md specifies them.
#include <algorithm>
#include <iterator>

#include "codecs/encoded_input.h"
#include "codecs/envelopes.h"

namespace halfpixel {
namespace {

using codecs::Feature;

template <typename T>
void Write(const std::vector<T>& values, Context& context) {
  if constexpr (std::is_same_v<T, std::string>) {
    context.WriteStrings(values);
  } else {
    std::copy(values.begin(), values.end(), context.AllocateOutput<T>({static_cast<int64_t>(values.size())}));
  }
}

class Base64Op : public Op {
 public:
  explicit Base64Op(const Attributes&) {}

  void Run(const std::vector<Tensor>& inputs, Context& context) const override {
    std::vector<std::string> decoded;
    for (const std::string_view text : StringsIn(inputs[0])) {
      // A client that builds a batch from NumPy has to pad its texts to one length.
      decoded.push_back(codecs::DecodeBase64(text.substr(0, text.find_last_not_of('\0') + 1)));
    }
    Write(decoded, context);
  }
};

class RawOp : public Op {
 public:
  explicit RawOp(const Attributes&) {}

  void Run(const std::vector<Tensor>& inputs, Context& context) const override {
    const std::vector<std::string_view> rows = StringsIn(inputs[0]);
    const size_t size = rows.empty() ? 0 : rows[0].size();
    for (const std::string_view row : rows) {
      if (row.size() != size) Fail("the strings must have one length, not ", size, " and ", row.size());
    }
    auto* output =
        context.AllocateOutput<char>({static_cast<int64_t>(rows.size()), static_cast<int64_t>(size)});
    for (const std::string_view row : rows) output = std::copy(row.begin(), row.end(), output);
  }
};

Feature FeatureOf(std::string_view example, const std::string& key, Feature::Kind kind) {
  Feature feature = codecs::FindFeature(example, key);
  if (feature.kind != Feature::kAbsent && feature.kind != kind) {
    constexpr const char* kNames[] = {"", "bytes", "floats", "integers"};
    Fail("the feature \"", key, "\" holds ", kNames[feature.kind], ", not ", kNames[kind]);
  }
  return feature;
}

template <Feature::Kind kKind, auto kList>
class ValuesOp : public Op {
 public:
  explicit ValuesOp(const Attributes& attributes) : key_(attributes.String("key")) {}

  void Run(const std::vector<Tensor>& inputs, Context& context) const override {
    auto values = Feature{}.*kList;
    for (const std::string_view example : StringsIn(inputs[0])) {
      auto own = FeatureOf(example, key_, kKind).*kList;
      std::move(own.begin(), own.end(), std::back_inserter(values));
    }
    Write(values, context);
  }

 private:
  std::string key_;
};

class CountsOp : public Op {
 public:
  explicit CountsOp(const Attributes& attributes) : key_(attributes.String("key")) {}

  void Run(const std::vector<Tensor>& inputs, Context& context) const override {
    std::vector<int64_t> counts;
    for (const std::string_view example : StringsIn(inputs[0])) {
      const Feature feature = codecs::FindFeature(example, key_);
      const int64_t count = feature.strings.size() + feature.floats.size() + feature.integers.size();
      counts.push_back(feature.kind == Feature::kAbsent ? -1 : count);
    }
    Write(counts, context);
  }

 private:
  std::string key_;
};

}  // namespace

OpDefinition DefineDecodeBase64() {
  return {"DecodeBase64", {kEncodedInput}, ElementType::kString, Create<Base64Op>};
}

OpDefinition DefineDecodeRaw() { return {"DecodeRaw", {kEncodedInput}, ElementType::kUint8, Create<RawOp>}; }

OpDefinition DefineExampleCounts() {
  return {"ExampleCounts", {kEncodedInput}, ElementType::kInt64, Create<CountsOp>};
}

OpDefinition DefineExampleFloat32() {
  using Values = ValuesOp<Feature::kFloat32, &Feature::floats>;
  return {"ExampleFloat32", {kEncodedInput}, ElementType::kFloat32, Create<Values>};
}

OpDefinition DefineExampleInt64() {
  using Values = ValuesOp<Feature::kInt64, &Feature::integers>;
  return {"ExampleInt64", {kEncodedInput}, ElementType::kInt64, Create<Values>};
}

OpDefinition DefineExampleString() {
  using Values = ValuesOp<Feature::kString, &Feature::strings>;
  return {"ExampleString", {kEncodedInput}, ElementType::kString, Create<Values>};
}

}  // namespace halfpixel
