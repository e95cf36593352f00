// Arithmetic and conversions for every number type. The engine puts the types, the constants and `Job` above this.
//
// Source is how the input is stored, Cell what the pool sees, Total what a sum or a max is kept in, Result how the
// output is stored, and Index is 32 bits wherever that holds every position.

template <class T> __device__ inline bool exceeds(T a, T b) { return a > b; }
template <class T> __device__ inline bool equals(T a, T b) { return a == b; }
template <class T> __device__ inline T plus(T a, T b) { return a + b; }
template <class T> __device__ inline T times(T a, T b) { return a * b; }
template <class T> __device__ inline T over(T a, T b) { return a / b; }
template <class T> __device__ inline T times_plus(T a, T b, T c) { return a * b + c; }
template <class T> __device__ inline bool is_nan(T value) { return !equals(value, value); }
template <class T> __device__ inline bool is_finite(T value) { return !is_nan(times(value, T(0))); }

// A constant of any number type travels in the low bytes of a field.
template <class To, class From> __device__ inline To from_bits(From bits) {
  To value;
  memcpy(&value, &bits, sizeof value);
  return value;
}

template <class T> __device__ inline T widen(T value) { return value; }
__device__ inline float widen(Float16 value) { return half_to_float(value.bits); }
__device__ inline float widen(BFloat16 value) { return from_bits<float>((unsigned)value.bits << 16); }

template <class To, class From> __device__ inline void convert(To& to, From value) { to = (To)value; }
__device__ inline void convert(double& to, float value) { to = float_to_double(value); }
__device__ inline void convert(float& to, double value) { to = double_to_float(value); }

template <class From> __device__ inline void convert(Float16& to, From value) {
  float single;
  convert(single, value);
  to.bits = float_to_half(single);
}

template <class From> __device__ inline void convert(BFloat16& to, From value) {
  float single;
  convert(single, value);
  unsigned bits = from_bits<unsigned>(single);
  to.bits = is_nan(single) ? 0x7FC0 : (bits + 0x7FFF + (bits >> 16 & 1)) >> 16;  // halves go to even
}

template <class To, class From> __device__ inline To as(From value) {
  To converted;
  convert(converted, widen(value));
  return converted;
}

__device__ inline double raised(double value, double power) {
  return power == 1 ? value : power == 2 ? value * value : power == 0.5 ? sqrt(value) : pow(value, power);
}
