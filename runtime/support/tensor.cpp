#include <ranvier/tensor.hpp>

#include "support/delimited.hpp"
#include "support/npy.hpp"
#include "support/numbers.hpp"

namespace ranvier {

template <class T>
BasicTensor<T> read_tensor(const std::filesystem::path& file) {
  const std::string bytes = read_file(file);
  return at_place(file.string(), [&] {
    return bytes.starts_with(npy_magic) ? parse_npy<T>(bytes) : parse_delimited<T>(bytes);
  });
}

template Tensor read_tensor(const std::filesystem::path&);
template RealTensor read_tensor(const std::filesystem::path&);

Tensor read_reals(const std::filesystem::path& file) { return as_reals(read_tensor<float>(file)); }

}  // namespace ranvier
