// What every kernel shares. The engine puts the number types, the named constants and `Job` above this.
//
// Source is how the input is stored, Cell what the pool sees, Total what a sum is kept in, Result how the output is
// stored, and Index is 32 bits wherever that holds every position. No kernel uses shared memory or warp operations.

#ifdef __CUDACC_RTC__
template <class T> using Buffer = T* __restrict__;

__device__ inline float widen(Half h) {
  float f;
  asm("cvt.f32.f16 %0, %1;" : "=f"(f) : "h"(h.bits));
  return f;
}

__device__ inline Half narrow(float f) {
  Half h;
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(h.bits) : "f"(f));
  return h;
}

template <class Pack, class T> __device__ inline Pack load_pack(Buffer<const T> from, long long at) {
  return *reinterpret_cast<const Pack*>(from + at);
}

template <class Pack, class T> __device__ inline void store_pack(Buffer<T> to, long long at, Pack pack) {
  *reinterpret_cast<Pack*>(to + at) = pack;
}
#endif

#define KERNEL extern "C" __global__ void
#define EACH(i, total) \
  for (long long i##_wide = blockIdx.x * (long long)blockDim.x + threadIdx.x, i##_step = gridDim.x * (long long)blockDim.x; \
       i##_wide < (total); i##_wide += i##_step) \
    if (Index i = (Index)i##_wide; true)

template <class T> __device__ inline T widen(T value) { return value; }

template <class To> struct Storing {
  template <class From> __device__ static To of(From value) { return (To)value; }
};
template <> struct Storing<Half> {
  template <class From> __device__ static Half of(From value) { return narrow((float)value); }
};

// A constant of any number type travels in the low bytes of a field.
template <class T> __device__ inline T constant(long long field) {
  T value;
  memcpy(&value, &field, sizeof value);
  return value;
}

template <class T> __device__ inline bool is_finite(T value) { return value - value == 0; }

// A start value below float16's range stands for its lowest.
__device__ inline Result stored_max(Cell best) {
  bool is_below = sizeof(Result) == 2 && Cell(0.5) != 0 && (double)best < -65504 && is_finite(best);
  return is_below ? Storing<Result>::of(-65504.0f) : Storing<Result>::of(best);
}

struct Place { Index n, c, at[3]; };

// Threads follow memory order, so that neighbours touch neighbouring addresses in either layout.
__device__ inline Place place_of(Index i, const Job& job, Index channels, Index depth, Index height, Index width) {
  Place p;
  if (job.channels_last) p.c = i % channels, i /= channels;
  p.at[2] = i % width, i /= width;
  p.at[1] = i % height, i /= height;
  p.at[0] = i % depth, i /= depth;
  if (!job.channels_last) p.c = i % channels, i /= channels;
  p.n = i;
  return p;
}

__device__ inline Place output_place(Index i, const Job& job) {
  return place_of(i, job, job.channels, job.axes[0].count, job.axes[1].count, job.axes[2].count);
}

__device__ inline Index offset(const long long* strides, Index n, Index c, Index d, Index h, Index w) {
  return n * (Index)strides[0] + c * (Index)strides[1] + d * (Index)strides[2] + h * (Index)strides[3] + w * (Index)strides[4];
}

__device__ inline Index offset(const long long* strides, const Place& p) {
  return offset(strides, p.n, p.c, p.at[0], p.at[1], p.at[2]);
}

struct Span { Index first, taps, divisor; };

// Windows inside the input follow a formula, and the rest are in the plan's table.
__device__ inline Span span_of(const AxisTable& table, Buffer<const long long> tables, Index at) {
  if (at >= table.inner_low && at < table.inner_high) {
    return {(Index)table.start + at * (Index)table.stride, (Index)table.taps, (Index)table.taps};
  }
  long long row = table.edges + 3LL * (at < table.inner_low ? at : at - table.inner_high + table.inner_low);
  return {(Index)tables[row], (Index)tables[row + 1], (Index)tables[row + 2]};
}

struct Window {
  Span spans[3];

  __device__ Window(const Job& job, Buffer<const long long> tables, const Place& p) {
    for (int axis = 0; axis < 3; axis++) spans[axis] = span_of(job.axes[axis], tables, p.at[axis]);
  }

  __device__ bool is_empty() const { return !spans[0].taps || !spans[1].taps || !spans[2].taps; }

  __device__ double divisor(const Job& job) const {
    return job.divides ? (double)spans[0].divisor * spans[1].divisor * spans[2].divisor : job.fixed_divisor;
  }

  // In reading order, until `visit` returns false.
  template <class Visit> __device__ void each(const Job& job, Visit visit) const {
    for (Index i = 0; i < spans[0].taps; i++)
      for (Index j = 0; j < spans[1].taps; j++)
        for (Index k = 0; k < spans[2].taps; k++)
          if (!visit(spans[0].first + i * (Index)job.axes[0].step, spans[1].first + j * (Index)job.axes[1].step,
                     spans[2].first + k * (Index)job.axes[2].step))
            return;
  }
};

__device__ inline Index in_plane(const Job& job, Index d, Index h, Index w) {
  return (d * (Index)job.axes[1].size + h) * (Index)job.axes[2].size + w;
}

// The padding layer is never made. This gives the input cell that a position copies, or −1 for a constant.
__device__ inline Index own_cell(const Job& job, int axis, Index position) {
  Index at = position - (Index)job.axes[axis].fill, last = (Index)job.axes[axis].own - 1;
  if (at >= 0 && at <= last) return at;
  return job.filling == REFLECT ? (at < 0 ? -at : 2 * last - at) : job.filling == REPLICATE ? (at < 0 ? 0 : last) : -1;
}

__device__ inline Cell cell_at(const Job& job, Buffer<const Source> x, const Place& p, Index d, Index h, Index w) {
  if (job.filling) {
    d = own_cell(job, 0, d), h = own_cell(job, 1, h), w = own_cell(job, 2, w);
    if (d < 0 || h < 0 || w < 0) return constant<Cell>(job.fill);
  }
  return (Cell)widen(x[offset(job.x_strides, p.n, p.c, d, h, w)]);
}

// A running max. Of equal cells the first wins, and of NaNs that win the last.
struct Best {
  Cell value;
  Index argmax = -1;

  __device__ Best(const Job& job) : value(constant<Cell>(job.start)) {}

  __device__ void meet(const Job& job, Cell cell, Index at) {
    if (cell > value || (job.first_starts && argmax < 0) || (job.nan_wins && cell != cell)) value = cell, argmax = at;
  }
};

__device__ inline double raised(double value, double power) {
  return power == 1 ? value : power == 2 ? value * value : power == 0.5 ? sqrt(value) : pow(value, power);
}

// From an argmax's index in its plane to the framework's numbering.
__device__ inline long long numbered(const Job& job, const Place& p, long long argmax, long long first_tap) {
  if (argmax < 0 && job.no_argmax == MINUS_ONE) return -1;
  if (argmax < 0) argmax = job.no_argmax == FIRST_TAP ? first_tap : job.stand_in;
  if (job.counts_from_window) return argmax - first_tap;
  return argmax * job.cell_step + p.n * job.batch_step + p.c * job.channel_step;
}

// Asks the host to find out, by the CPU engine's rules, whether this input has an answer.
__device__ inline void flag_error(const Job& job, Buffer<int> error_flag) {
  if (job.reports_errors) error_flag[0] = 1;
}
