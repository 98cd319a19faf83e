// A stable sort of a row by target: LSD radix sort, or std::sort for short rows.
#include "compiler/row_sorter.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <numeric>

namespace ranvier::compiler {
namespace {

constexpr int most_digit_bits = 8;
constexpr std::uint64_t short_row = 16;  // up to this length, comparing costs less than clearing buckets

int bits_below(std::uint32_t targets) { return std::max<int>(1, std::bit_width(targets - 1)); }

}  // namespace

RowSorter::RowSorter(std::uint32_t targets)
    : digits_((bits_below(targets) - 1) / most_digit_bits + 1),
      digit_bits_((bits_below(targets) - 1) / digits_ + 1) {}

void RowSorter::sort(WiredRow& row) {
  const std::uint64_t count = row.count;
  if (row.targets == nullptr || std::is_sorted(row.targets, row.targets + count)) return;
  if (targets_.size() < count) {
    order_.resize(count);
    spare_.resize(count);
    targets_.resize(count);
  }
  for (std::uint64_t i = 0; i < count; ++i) order_[i] = std::uint64_t{row.targets[i]} << 32 | i;
  if (count <= short_row) {
    std::sort(order_.data(), order_.data() + count);
  } else {
    sort_by_digits(count);
  }
  for (std::uint64_t i = 0; i < count; ++i) targets_[i] = order_[i] >> 32;
  row.targets = targets_.data();
  if (row.fields == nullptr) return;
  const std::uint64_t each = row.words_each;
  if (spare_.size() < count * each) spare_.resize(count * each);
  for (std::uint64_t word = 0; word < each; ++word) {
    for (std::uint64_t i = 0; i < count; ++i)
      spare_[i * each + word] = row.fields[(order_[i] & 0xffffffff) * each + word];
  }
  row.fields = spare_.data();
}

void RowSorter::sort_by_digits(std::uint64_t count) {
  const std::uint32_t buckets = 1U << digit_bits_;
  std::array<std::uint32_t, 1 << most_digit_bits> starts;
  for (int digit = 0; digit < digits_; ++digit) {
    const int shift = 32 + digit * digit_bits_;
    const auto bucket = [=](std::uint64_t entry) { return entry >> shift & (buckets - 1); };
    const std::uint64_t* from = order_.data();
    std::uint64_t* to = spare_.data();
    std::fill_n(starts.begin(), buckets, 0);
    for (std::uint64_t i = 0; i < count; ++i) ++starts[bucket(from[i])];
    std::exclusive_scan(starts.begin(), starts.begin() + buckets, starts.begin(), 0U);
    for (std::uint64_t i = 0; i < count; ++i) to[starts[bucket(from[i])]++] = from[i];
    order_.swap(spare_);
  }
}

}  // namespace ranvier::compiler
