#include "kernels/separable.h"

#include <algorithm>
#include <vector>

#include "kernels/row_kernels.h"
#include "kernels/scratch.h"

namespace halfpixel {
namespace {

// Elements in a strip, when `rows` source rows are summed at once. They should stay in the second-level
// cache, yet be long enough for the processor's prefetcher. Strips a multiple of 4 kB apart would evict each
// other.
int64_t StripLength(int64_t rows) { return std::clamp<int64_t>(64 / rows, 1, 3) * 1024 + 64; }

// An axis's taps, without the padding.
class Filter {
 public:
  explicit Filter(FilterAxis axis)
      : taps_(new Tap[axis.size * axis.taps + 1]), bounds_(axis.size + 1), most_taps_(axis.taps) {
    int64_t count = 0;
    for (int64_t k = 0; k < axis.size; ++k) {
      for (int64_t i = k * axis.taps; i < (k + 1) * axis.taps; ++i) {
        taps_[count] = {axis.indices[i], axis.weights[i]};
        count += axis.weights[i] != 0;
      }
      bounds_[k + 1] = count;
    }
  }

  int64_t size() const { return bounds_.size() - 1; }
  int64_t most_taps() const { return most_taps_; }
  const int64_t* bounds() const { return bounds_.data(); }
  const Tap* Taps(int64_t k) const { return taps_.get() + bounds_[k]; }
  int64_t TapCount(int64_t k) const { return bounds_[k + 1] - bounds_[k]; }

 private:
  std::unique_ptr<Tap[]> taps_;
  std::vector<int64_t> bounds_;
  int64_t most_taps_;
};

// Filters a batch of rows along their length. Narrow pixels would leave vectors mostly empty, so their rows
// are interleaved into one row of wide pixels.
class HorizontalPass {
 public:
  HorizontalPass(const Images& input, const Filter& columns, float gain, int64_t strip)
      : columns_(columns),
        gain_(gain),
        channels_(input.channels),
        input_length_(input.RowLength()),
        strip_(std::min(strip, input_length_)) {
    const int64_t batch = BatchSize(input);
    source_.Reserve(batch * input_length_);
    if (batch == 1) return;
    strips_.Reserve(batch * strip_);
    filtered_.Reserve(batch * columns.size() * channels_);
  }

  static int BatchSize(const Images& input) { return input.channels < kWideChannels ? kInterleavedRows : 1; }

  // Filters `count` rows, at most a batch, into `output`. read(row, begin, length, buffer) returns a stretch
  // of a row as floats, which it may put in the buffer.
  template <typename Read>
  void Run(int count, Read read, float* output) {
    if (channels_ >= kWideChannels)
      return SumColumns(read(0, 0, input_length_, source_.data()), channels_, output);

    // A short batch repeats its last row.
    for (int64_t begin = 0; begin < input_length_; begin += strip_) {
      const int64_t length = std::min(strip_, input_length_ - begin);
      const float* strips[kInterleavedRows];
      const float* strip = nullptr;
      for (int row = 0; row < kInterleavedRows; ++row) {
        if (row < count) strip = read(row, begin, length, strips_.data() + row * strip_);
        strips[row] = strip;
      }
      kernels_.interleave(strips, length, source_.data() + begin * kInterleavedRows);
    }
    SumColumns(source_.data(), channels_ * kInterleavedRows, filtered_.data());
    const int64_t length = columns_.size() * channels_;
    float* targets[kInterleavedRows];
    for (int row = 0; row < kInterleavedRows; ++row)
      targets[row] = output + std::min(row, count - 1) * length;
    kernels_.deinterleave(filtered_.data(), length, targets);
  }

 private:
  void SumColumns(const float* row, int64_t channels, float* output) const {
    kernels_.sum_columns(row, columns_.Taps(0), columns_.bounds(), gain_, columns_.size(), channels, output);
  }

  const RowKernels& kernels_ = ActiveRowKernels();
  const Filter& columns_;
  const float gain_;
  const int64_t channels_;
  const int64_t input_length_;
  const int64_t strip_;
  Scratch<float> strips_;
  Scratch<float> source_;
  Scratch<float> filtered_;
};

struct Job {
  const Images& input;
  Filter rows;
  Filter columns;
  float gain;
  float* output;

  int64_t OutputRows() const { return input.count * rows.size(); }
  int64_t OutputLength() const { return columns.size() * input.channels; }
};

// The queue holds batches of output rows.
void RunVerticalFirst(const Job& job, RowQueue& queue) {
  const RowKernels& kernels = ActiveRowKernels();
  const Images& input = job.input;
  const int64_t batch_size = HorizontalPass::BatchSize(input), element_bytes = ElementSize(input.type);
  HorizontalPass horizontal(input, job.columns, job.gain, StripLength(job.rows.most_taps()));
  queue.ForEachBand([&](int64_t first_batch, int64_t end_batch) {
    for (int64_t first = first_batch * batch_size; first < end_batch * batch_size; first += batch_size) {
      const int count = std::min(batch_size, job.OutputRows() - first);
      const std::byte* images[kInterleavedRows];
      int64_t ys[kInterleavedRows];
      for (int row = 0; row < count; ++row) {
        images[row] = input.Row((first + row) / job.rows.size(), 0);
        ys[row] = (first + row) % job.rows.size();
      }
      const auto sum_rows = [&](int row, int64_t begin, int64_t length, float* buffer) {
        kernels.sum_rows(images[row] + begin * element_bytes, input.type, input.RowLength(),
                         job.rows.Taps(ys[row]), job.rows.TapCount(ys[row]), 1, length, buffer);
        return buffer;
      };
      horizontal.Run(count, sum_rows, job.output + first * job.OutputLength());
    }
  });
}

// Keeps a few batches of filtered source rows, and sums them into output rows. A filter taller than the cache
// is summed in parts, each of which starts from the sum so far.
class HorizontalFirst {
 public:
  explicit HorizontalFirst(const Job& job)
      : job_(job),
        batch_size_(HorizontalPass::BatchSize(job.input)),
        horizontal_(job.input, job.columns, 1, StripLength(kInterleavedRows)) {
    rows_.Reserve((kSlots * batch_size_ + 2) * job.OutputLength());
    std::fill_n(batches_, kSlots, -1);
  }

  void MakeRow(int64_t image, int64_t y, float* output) {
    const Tap* tap = job_.rows.Taps(y);
    const Tap* const end = tap + job_.rows.TapCount(y);
    part_.clear();
    for (int turn = 0;; turn ^= 1) {
      for (unsigned slots_in_use = 0; tap != end; ++tap) {
        const int64_t source_row = image * job_.input.height + tap->index;
        const int64_t batch = source_row / batch_size_, slot = batch % kSlots;
        if (batches_[slot] != batch) {
          if (slots_in_use >> slot & 1) break;
          FilterBatch(batch, slot);
        }
        slots_in_use |= 1u << slot;
        part_.push_back({static_cast<int32_t>(slot * batch_size_ + source_row % batch_size_), tap->weight});
      }
      if (tap == end) return SumPart(job_.gain, output);
      const int32_t partial_row = kSlots * batch_size_ + turn;
      SumPart(1, Row(partial_row));
      part_.assign(1, {partial_row, 1});
    }
  }

 private:
  static constexpr int kSlots = 4;

  float* Row(int64_t index) const { return rows_.data() + index * job_.OutputLength(); }

  void SumPart(float gain, float* output) const {
    const int64_t length = job_.OutputLength();
    kernels_.sum_rows(rows_.data(), ElementType::kFloat32, length, part_.data(), part_.size(), gain, length,
                      output);
  }

  void FilterBatch(int64_t batch, int64_t slot) {
    const Images& input = job_.input;
    const int64_t first = batch * batch_size_, row_bytes = input.RowBytes(),
                  element_bytes = ElementSize(input.type);
    const std::byte* const rows = input.Row(0, first);
    const auto read = [&](int row, int64_t begin, int64_t length, float* buffer) -> const float* {
      const std::byte* stretch = rows + row * row_bytes + begin * element_bytes;
      if (input.type == ElementType::kFloat32) return reinterpret_cast<const float*>(stretch);
      kernels_.to_float(stretch, input.type, {}, length, buffer);
      return buffer;
    };
    horizontal_.Run(std::min(batch_size_, input.count * input.height - first), read, Row(slot * batch_size_));
    batches_[slot] = batch;
  }

  const RowKernels& kernels_ = ActiveRowKernels();
  const Job& job_;
  const int64_t batch_size_;
  HorizontalPass horizontal_;
  Scratch<float> rows_;  // The slots, then two rows for partial sums.
  int64_t batches_[kSlots];
  std::vector<Tap> part_;
};

}  // namespace

void ResizeSeparable(const Images& input, FilterAxis rows, FilterAxis columns, FirstPass first_pass,
                     float gain, float* output, ThreadPool& pool) {
  const Job job{input, Filter(rows), Filter(columns), gain, output};
  const int64_t row_cost =
      input.RowBytes() * std::min<int64_t>(rows.taps, 16) + 2 * job.OutputLength() * sizeof(float);
  if (first_pass == FirstPass::kVertical) {
    const int64_t batch_size = HorizontalPass::BatchSize(input);
    ShareRows(pool, (job.OutputRows() + batch_size - 1) / batch_size, row_cost * batch_size,
              [&](RowQueue& queue) { RunVerticalFirst(job, queue); });
    return;
  }
  ShareRows(pool, job.OutputRows(), row_cost, [&](RowQueue& queue) {
    HorizontalFirst resizer(job);
    queue.ForEachRow(rows.size, [&](int64_t image, int64_t y) {
      resizer.MakeRow(image, y, output + (image * rows.size + y) * job.OutputLength());
    });
  });
}

}  // namespace halfpixel
