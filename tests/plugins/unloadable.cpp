// Libraries that fail before their entry can be read.
#include <stdexcept>

#ifdef FAULT_missing_symbol
int defined_nowhere();
extern const int answer = defined_nowhere();
#else
extern const int answer = []() -> int { throw std::runtime_error("no luck"); }();
#endif
