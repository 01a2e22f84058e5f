// GIF. For TensorFlow, the canvas is as large as the largest frame, frames pile up on black, and disposal is
// ignored. Damage ends the animation at the last whole frame.
#include "codecs/gif.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

namespace halfpixel::codecs {
namespace {

// Damage that the frames before it survive.
struct Interrupted {
  const char* cause;
};

class Reader {
 public:
  explicit Reader(Bytes file) : rest_(file) {}

  Bytes Take(size_t size) {
    if (size > rest_.size) throw Interrupted{"the file is truncated"};
    const Bytes taken{rest_.data, size};
    rest_ = From(rest_, size);
    return taken;
  }
  int Byte() { return *Take(1).data; }
  int Word() { return LittleEndian16(Take(2).data); }
  Bytes Block() { return Take(Byte()); }
  bool HasBlock() const { return rest_.size && *rest_.data; }
  void SkipBlocks() {
    while (Block().size) {
    }
  }
  Bytes PaletteIfFlagged(int flags) { return Take(flags & 0x80 ? 3 * (2 << (flags & 7)) : 0); }

 private:
  Bytes rest_;
};

class Lzw {
 public:
  Lzw(Reader& reader, int literal_bits, bool is_strict)
      : reader_(reader), is_strict_(is_strict), literal_bits_(literal_bits), clear_(1 << literal_bits) {
    prefix_.fill(kNone);
    Reset();
  }

  // Grows with the data, so that a frame's declared size alone allocates nothing.
  std::vector<uint8_t> Read(size_t count) {
    std::vector<uint8_t> indices;
    while (indices.size() < count) {
      const int code = NextCode();
      if (code == clear_ + 1) throw Interrupted{"a frame's data ends before its last pixel"};
      if (code == clear_) {
        Reset();
        continue;
      }
      const uint8_t* start = Expand(code);
      indices.insert(indices.end(), start, static_cast<const uint8_t*>(string_.data() + kCodes));
      if (previous_ != kNone && prefix_[Newest()] == kNone) {
        prefix_[Newest()] = previous_;
        suffix_[Newest()] = FirstIndex(code == Newest() ? previous_ : code);
      }
      previous_ = code;
    }
    is_overfull_ = indices.size() > count;
    indices.resize(count);
    return indices;
  }

  // After Read: whether the data held no further pixels.
  bool IsSpent() {
    if (is_overfull_) return false;
    for (int code; bit_count_ + 8 * static_cast<int>(block_.size) >= code_bits_ || reader_.HasBlock();
         Reset()) {
      if ((code = NextCode()) != clear_) return code == clear_ + 1 && !block_.size && !reader_.HasBlock();
    }
    return true;
  }

 private:
  static constexpr int kCodes = 4096;
  // Its low byte is the index that giflib makes of an undefined code, which it does not treat as an error.
  static constexpr int kNone = kCodes + 2;

  int Newest() const { return counter_ - 2; }

  void Reset() {
    std::fill_n(prefix_.begin(), std::min(counter_, kCodes), kNone);
    counter_ = clear_ + 2;
    code_bits_ = literal_bits_ + 1;
    previous_ = kNone;
  }

  int NextCode() {
    for (; bit_count_ < code_bits_; bit_count_ += 8, --block_.size) {
      if (!block_.size) block_ = reader_.Block();
      if (!block_.size) throw Interrupted{"a frame's data is truncated"};
      bits_ |= *block_.data++ << bit_count_;
    }
    const int code = bits_ & ((1 << code_bits_) - 1);
    bits_ >>= code_bits_;
    bit_count_ -= code_bits_;
    if (counter_ <= kCodes && ++counter_ > 1 << code_bits_ && code_bits_ < 12) ++code_bits_;
    return code;
  }

  uint8_t FirstIndex(int code) const {
    for (int steps = 0; code > clear_ && code < kCodes && steps < kCodes; ++steps) code = prefix_[code];
    return code;
  }

  // Writes the code's string at the end of `string_`, and returns where it starts.
  const uint8_t* Expand(int code) {
    uint8_t* at = string_.data() + kCodes;
    if (code > clear_ && prefix_[code] == kNone) {
      if (is_strict_ && (code != Newest() || previous_ == kNone))
        throw Interrupted{"a frame's data is corrupt"};
      *--at = suffix_[Newest()] = FirstIndex(code == Newest() ? previous_ : code);
      code = previous_;
    }
    for (; code > clear_; code = prefix_[code]) {
      if (code >= kCodes || at <= string_.data() + 2) throw Interrupted{"a frame's data is corrupt"};
      *--at = suffix_[code];
    }
    *--at = code;
    return at;
  }

  Reader& reader_;
  const bool is_strict_;
  const int literal_bits_, clear_;
  bool is_overfull_ = false;
  Bytes block_{};
  int bits_ = 0, bit_count_ = 0, code_bits_ = 0;
  int counter_ = 0;  // one more than the code that the next string will get
  int previous_ = kNone;
  std::array<uint16_t, kCodes> prefix_;
  std::array<uint8_t, kCodes> suffix_{}, string_;
};

enum class Reading { kLenient, kStrict, kStrictToTheEnd };

class Parser {
 public:
  Parser(Bytes file, const Limits& limits) : reader_(file), limits_(limits) {}

  // Frames past the first `kept` lose their pixels, but still size the canvas.
  std::vector<GifFrame> ReadFrames(size_t kept) {
    std::vector<GifFrame> frames;
    try {
      global_palette_ = reader_.PaletteIfFlagged(reader_.Take(13).data[10]);
      for (int record; (record = reader_.Byte()) != ';';) {
        if (record == '!') {
          ReadExtension();
        } else if (record == ',') {
          limits_.CheckFrames(frames.size() + 1);
          GifFrame frame = ReadFrame(Reading::kLenient);
          reader_.SkipBlocks();
          frames.push_back(std::move(frame));
          if (frames.size() > kept) frames.back().indices = std::vector<uint8_t>();
        } else {
          throw Interrupted{"it holds an unknown kind of record"};
        }
      }
    } catch (const Interrupted& interrupted) {
      if (frames.empty()) DamagedGif(interrupted.cause);
    }
    if (frames.empty()) DamagedGif("it holds no image");
    return frames;
  }

  GifStill ReadFirstFrame(Reading reading) {
    const Bytes head = reader_.Take(13);
    if (!HasAt(head, 4, "7a") && !HasAt(head, 4, "9a")) throw Interrupted{"its version is unknown"};
    global_palette_ = reader_.PaletteIfFlagged(head.data[10]);
    GifStill gif{LittleEndian16(head.data + 6),
                 LittleEndian16(head.data + 8),
                 head.data[11],
                 global_palette_,
                 {},
                 false};
    bool has_frame = false;
    for (int record; (record = reader_.Byte()) != ';';) {
      if (record == '!') {
        const std::optional<int> index = ReadSoundExtension();
        if (!index) continue;
        if (!has_frame && transparent_.value_or(*index) != *index)
          throw Interrupted{"its control blocks disagree"};
        transparent_ = index;
        gif.ends_transparent = *index >= 0;
      } else if (record != ',') {
        // Pillow passes over stray bytes.
        if (reading == Reading::kStrictToTheEnd) throw Interrupted{"it holds an unknown kind of record"};
      } else if (std::exchange(has_frame, true)) {
        SkipFrame();
      } else {
        gif.frame = ReadFrame(reading);
        if (reading != Reading::kStrictToTheEnd) break;
        reader_.SkipBlocks();
      }
    }
    if (!has_frame) throw Interrupted{"it holds no image"};
    return gif;
  }

 private:
  void ReadExtension() {
    const bool is_control = reader_.Byte() == 0xf9;
    const Bytes first = reader_.Block();
    if (is_control && first.size && !transparent_)
      transparent_ = first.size == 4 && first.data[0] & 1 ? first.data[3] : -1;
    reader_.SkipBlocks();  // Even after an empty first block, as giflib does.
  }

  // Returns the transparent index of a control block, or -1 if it has none.
  std::optional<int> ReadSoundExtension() {
    const int label = reader_.Byte();
    const Bytes first = reader_.Block();
    if (label == 0xfe && !first.size) return std::nullopt;
    const bool is_control = label == 0xf9;
    if (is_control ? first.size != 4 || (first.data[0] >> 2 & 7) > 3 : !first.size) {
      throw Interrupted{"an extension is malformed"};
    }
    reader_.SkipBlocks();
    if (!is_control) return std::nullopt;
    return first.data[0] & 1 ? first.data[3] : -1;
  }

  void SkipFrame() {
    reader_.PaletteIfFlagged(reader_.Take(9).data[8]);
    reader_.Byte();
    reader_.SkipBlocks();
  }

  GifFrame ReadFrame(Reading reading) {
    GifFrame frame{reader_.Word(), reader_.Word(), reader_.Word(), reader_.Word(), false, {}, -1, {}};
    const int flags = reader_.Byte();
    frame.interlaced = flags & 0x40;
    frame.palette = flags & 0x80 ? reader_.PaletteIfFlagged(flags) : global_palette_;
    frame.transparent = transparent_.value_or(-1);
    transparent_.reset();
    const int literal_bits = reader_.Byte();
    if (literal_bits > 8 || !frame.width || !frame.height) throw Interrupted{"a frame's header is corrupt"};
    limits_.CheckPixels(frame.height, frame.width);
    limits_.CheckBytes(indices_read_ += frame.height * frame.width);
    const bool is_strict = reading != Reading::kLenient;
    if (is_strict && literal_bits < 2) throw Interrupted{"a frame's header is corrupt"};
    Lzw lzw(reader_, literal_bits, is_strict);
    frame.indices = lzw.Read(frame.height * frame.width);
    if (reading == Reading::kStrictToTheEnd && !lzw.IsSpent()) throw Interrupted{"a frame has too much data"};
    return frame;
  }

  Reader reader_;
  const Limits& limits_;
  Bytes global_palette_{};
  std::optional<int> transparent_;  // from the first control block since the last frame
  int64_t indices_read_ = 0;
};

void Paint(const GifFrame& frame, int64_t height, int64_t width, uint8_t* canvas) {
  if (!frame.palette.size) DamagedGif("a frame has no palette");
  const int64_t rows = std::min(frame.height, height - frame.top);
  const int64_t columns = std::min(frame.width, width - frame.left);
  for (int64_t y = 0; y < rows && columns > 0; ++y) {
    const uint8_t* indices = frame.Row(y);
    uint8_t* out = canvas + ((frame.top + y) * width + frame.left) * 3;
    for (int64_t x = 0; x < columns; ++x) {
      if (indices[x] == frame.transparent) continue;
      if (indices[x] * 3u >= frame.palette.size) DamagedGif("a pixel's index is past the end of the palette");
      std::memcpy(out + x * 3, frame.palette.data + indices[x] * 3, 3);
    }
  }
}

}  // namespace

// Interlacing sends every 8th row, the 4ths between, the 2nds, then the odd ones.
const uint8_t* GifFrame::Row(int64_t y) const {
  const int step = y % 4 == 0 ? 8 : y % 2 == 0 ? 4 : 2;
  const int64_t stored = !interlaced ? y : y % 8 == 0 ? y / 8 : (height + step - 1) / step + y / step;
  return indices.data() + stored * width;
}

GifStill ReadFirstGifFrame(Bytes file, const Limits& limits, bool to_the_end) {
  try {
    return Parser(file, limits).ReadFirstFrame(to_the_end ? Reading::kStrictToTheEnd : Reading::kStrict);
  } catch (const Interrupted& interrupted) {
    DamagedGif(interrupted.cause);
  }
}

void DecodeGif(Bytes file, const DecodeOptions& options, Output& output) {
  if (options.channels != 0 && options.channels != 3) {
    throw DecodeError("a GIF decodes to 0 or 3 channels, not " + std::to_string(options.channels));
  }
  const size_t kept = options.frames == Frames::kSingle || options.frames == Frames::kFirst ? 1 : SIZE_MAX;
  const std::vector<GifFrame> frames = Parser(file, options.limits).ReadFrames(kept);
  int64_t height = 0, width = 0;
  for (const GifFrame& frame : frames) {
    height = std::max(height, frame.height);
    width = std::max(width, frame.width);
  }
  options.limits.CheckPixels(height, width);
  uint8_t* canvas = output.Animation("GIF", frames.size(), height, width, 3);
  const size_t canvas_bytes = height * width * 3;
  std::memset(canvas, 0, canvas_bytes);
  for (size_t i = 0; i < std::min(frames.size(), kept); ++i, canvas += canvas_bytes) {
    if (i > 0) std::memcpy(canvas, canvas - canvas_bytes, canvas_bytes);
    Paint(frames[i], height, width, canvas);
  }
  output.WidenByShifting();
}

}  // namespace halfpixel::codecs
