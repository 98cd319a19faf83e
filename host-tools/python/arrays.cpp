// Converts between numpy's arrays and the runtime's tensors.
#include "python/bindings.hpp"
#include "support/numbers.hpp"

namespace ranvier::python {
namespace {

template <class T, class From>
BasicTensor<T> converted(const Py_buffer& buffer) {
  BasicTensor<T> tensor{{buffer.shape, buffer.shape + buffer.ndim}, {}};
  tensor.values.resize(element_count(tensor.shape));
  for (std::size_t i = 0; i < tensor.values.size(); ++i) {
    From number;  // numpy's data need not be aligned
    std::memcpy(&number, static_cast<const char*>(buffer.buf) + i * sizeof number, sizeof number);
    if constexpr (std::is_integral_v<From> && std::numeric_limits<From>::digits <= 31) {
      tensor.values[i] = number;
    } else {
      tensor.values[i] = convert_number<T>(number, [&] { return element_text(tensor.shape, i); });
    }
  }
  return tensor;
}

// The usual arrays are read in place, because a call of numpy takes as long as a small network's step.
template <class T>
std::optional<BasicTensor<T>> read_buffer(nb::handle numbers) {
  Py_buffer buffer;
  if (PyObject_GetBuffer(numbers.ptr(), &buffer, PyBUF_C_CONTIGUOUS | PyBUF_FORMAT) != 0) {
    PyErr_Clear();
    return std::nullopt;
  }
  const std::unique_ptr<Py_buffer, void (*)(Py_buffer*)> held(&buffer, &PyBuffer_Release);
  switch (buffer.format[1] == 0 ? buffer.format[0] : 0) {
    case '?':
    case 'B': return converted<T, unsigned char>(buffer);
    case 'h': return converted<T, short>(buffer);
    case 'i': return converted<T, int>(buffer);
    case 'l': return converted<T, long>(buffer);
    case 'f': return converted<T, float>(buffer);
    case 'd': return converted<T, double>(buffer);
    default: return std::nullopt;
  }
}

}  // namespace

template <class T>
BasicTensor<T> to_tensor(nb::handle numbers) {
  // The buffer of a masked array holds the values under its mask too.
  if (PyBytes_Check(numbers.ptr()) == 0 && !nb::hasattr(numbers, "mask")) {
    if (auto tensor = read_buffer<T>(numbers)) return std::move(*tensor);
  }
  try {
    return *read_buffer<T>(nb::module_::import_("ranvier.arrays").attr("as_doubles")(numbers));
  } catch (const nb::python_error& error) {
    if (!error.matches(PyExc_ValueError)) throw;
    refuse("{}", nb::str(error.value()).c_str());
  }
}

template Tensor to_tensor(nb::handle);
template RealTensor to_tensor(nb::handle);

Tensor to_tensor(nb::handle numbers, bool is_real) {
  return is_real ? as_reals(to_tensor<float>(numbers)) : to_tensor<int>(numbers);
}

}  // namespace ranvier::python
