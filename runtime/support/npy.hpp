// NumPy's array files.
#pragma once

#include <cmath>
#include <ranvier/tensor.hpp>
#include <string_view>

#include "support/files.hpp"

namespace ranvier {

constexpr std::string_view npy_magic = "\x93NUMPY";
constexpr std::size_t max_array_rank = 32;

// NumPy's float16. g++ 12 has no _Float16 on Arm.
struct Half {
  std::uint16_t bits;

  explicit operator double() const {
    const int exponent = bits >> 10 & 31;
    const int fraction = bits & 1023;
    double size = exponent == 0 ? std::ldexp(fraction, -24) : std::ldexp(fraction + 1024, exponent - 25);
    if (exponent == 31) size = fraction == 0 ? HUGE_VAL : std::nan("");
    return (bits & 0x8000) != 0 ? -size : size;
  }
};

template <class T>
BasicTensor<T> parse_npy(std::string_view bytes);

// Refuses a file from its first bytes and its length, if they already show that parse_npy would refuse it.
void check_npy_start(std::string_view start, std::uint64_t length);

template <class T>
void write_npy(PendingFile& file, const BasicTensor<T>& tensor);
void save_npy(const std::filesystem::path& file, const Tensor& tensor);

enum class NpyType : std::uint8_t { uint8, int32, int64, float32, float64 };

// A header has this length whatever the shape, so that a file that grows can rewrite it in place.
constexpr std::size_t npy_header_bytes = 256;
std::string npy_header(NpyType type, const Extents& shape);

// Reads a probe's file, number by number.
class NpyReader {
 public:
  explicit NpyReader(const std::filesystem::path& file);

  [[nodiscard]] const Extents& shape() const { return shape_; }
  // Exact for whatever a run of fewer than 2^53 steps writes.
  double next();

 private:
  std::filesystem::path file_;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> stream_;
  Extents shape_;
  std::size_t each_ = 1;
  bool is_real_ = false;
  std::string buffer_;
  std::size_t at_ = 0;
};

}  // namespace ranvier
