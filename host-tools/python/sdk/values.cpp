// Values, floats and masks, and their operations.
#include "python/sdk/traced.hpp"

namespace ranvier::traced {
namespace {

// Binds a generic operation for integers and for floats.
template <class Operation>
void for_both(nb::module_& module, const char* name, Operation operation) {
  module.def(name, [=](Value a, Value b) { return operation(a, b); });
  module.def(name, [=](Float a, Float b) { return operation(a, b); });
}

void bind_arithmetic(nb::module_& module) {
  for_both(module, "add", [](auto a, auto b) { return a + b; });
  for_both(module, "subtract", [](auto a, auto b) { return a - b; });
  for_both(module, "multiply", [](auto a, auto b) { return a * b; });
  for_both(module, "divide", [](auto a, auto b) { return a / b; });
  for_both(module, "min", [](auto a, auto b) { return min(a, b); });
  for_both(module, "max", [](auto a, auto b) { return max(a, b); });
  for_both(module, "less", [](auto a, auto b) { return a < b; });
  for_both(module, "less_equal", [](auto a, auto b) { return a <= b; });
  for_both(module, "greater", [](auto a, auto b) { return a > b; });
  for_both(module, "greater_equal", [](auto a, auto b) { return a >= b; });
  for_both(module, "equal", [](auto a, auto b) { return a == b; });
  for_both(module, "not_equal", [](auto a, auto b) { return a != b; });
  module.def("negate", [](Value a) { return -a; })
      .def("negate", [](Float a) { return -a; })
      .def("abs", [](Value a) { return abs(a); })
      .def("abs", [](Float a) { return abs(a); })
      .def("select", [](Mask condition, Value a, Value b) { return select(condition, a, b); })
      .def("select", [](Mask condition, Float a, Float b) { return select(condition, a, b); });
}

void bind_integer_functions(nb::module_& module) {
  module.def("bitwise_and", [](Value a, Value b) { return a & b; })
      .def("bitwise_or", [](Value a, Value b) { return a | b; })
      .def("bitwise_xor", [](Value a, Value b) { return a ^ b; })
      .def("shift_left", [](Value a, Value count) { return a << count; })
      .def("shift_right", [](Value a, Value count) { return a >> count; })
      .def("shift_right_unsigned", &shift_right_unsigned)
      .def("wrap", &wrap)
      .def("dither", &dither)
      .def("fit",
           [](Value a, int least, int greatest, bool saturates) {
             return fit(a, {least, greatest}, saturates ? Beyond::saturates : Beyond::wraps);
           })
      .def("scale", [](Value a, Value b, int shift, Round round) { return scale(a, b, shift, round); })
      .def("scale", [](Value a, double factor, Round round) { return scale(a, factor, round); });
}

void bind_real_functions(nb::module_& module) {
  module.def("to_float", &to_float)
      .def("to_integer", &to_integer)
      .def("sqrt", [](Float x) { return sqrt(x); })
      .def("exp", [](Float x) { return exp(x); })
      .def("expm1", [](Float x) { return expm1(x); })
      .def("exprel", [](Float x) { return exprel(x); })
      .def("log", [](Float x) { return log(x); })
      .def("tanh", [](Float x) { return tanh(x); })
      .def("log1p", [](Float x) { return log1p(x); })
      .def("sinh", [](Float x) { return sinh(x); })
      .def("cosh", [](Float x) { return cosh(x); })
      .def("sin", [](Float x) { return sin(x); })
      .def("cos", [](Float x) { return cos(x); })
      .def("floor", [](Float x) { return floor(x); })
      .def("ceil", [](Float x) { return ceil(x); })
      .def("mod", [](Float x, Float y) { return mod(x, y); })
      .def("pow", [](Float x, Float y) { return pow(x, y); })
      .def("pow", [](Float x, double y) { return pow(x, y); });
}

}  // namespace

void bind_values(nb::module_& module) {
  nb::class_<SourceLine>(module, "SourceLine")
      .def("__init__", [](SourceLine* self, const std::string& file, std::uint32_t line) {
        new (self) SourceLine(interned(file), line);
      });
  module.def("locate", [](SourceLine at) { internal::Recorder::active().locate(at); });
  nb::class_<Value>(module, "Value").def(nb::init<int>());
  nb::class_<Mask>(module, "Mask").def(nb::init<bool>()).def(nb::init<Value>()).def("bit", &Mask::bit);
  nb::class_<Float>(module, "Float")
      .def(nb::init<double>())
      .def_static("from_bits", &Float::from_bits)
      .def("bits", &Float::bits);
  nb::enum_<Round>(module, "Round")
      .value("down", Round::down)
      .value("toward_zero", Round::toward_zero)
      .value("nearest", Round::nearest);
  bind_arithmetic(module);
  bind_integer_functions(module);
  bind_real_functions(module);
}

}  // namespace ranvier::traced
