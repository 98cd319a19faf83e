// Libraries that fail before their entry can be read.
#include <cstdlib>
#include <stdexcept>

#ifdef FAULT_missing_symbol
int defined_nowhere();
extern const int answer = defined_nowhere();
#elif defined(FAULT_aborts_on_load)
extern const int answer = []() -> int { std::abort(); }();
#else
extern const int answer = []() -> int { throw std::runtime_error("no luck"); }();
#endif
