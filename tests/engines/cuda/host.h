// Stands in for device.cuh, so that the engine's kernels run on the host with every access checked.
// The threads of a block take turns: each runs until it ends or meets a barrier.
#include <ucontext.h>

#include <cstdint>
#include <cstring>
#include <utility>

// Declared here, since <cmath> takes longer to compile than a kernel.
extern "C" double fabs(double), sqrt(double), pow(double, double), round(double);
extern "C" float roundf(float), rintf(float), fminf(float, float), fmaxf(float, float);

#define __device__
#define __shared__ static
#define JOB const Job job
#define KERNEL static void

struct Dimension { unsigned x; };
static Dimension threadIdx, blockIdx;
static long long faults;
static ucontext_t scheduler, contexts[BLOCK];

inline void __syncthreads() { swapcontext(&contexts[threadIdx.x], &scheduler); }

template <class T> T from_neighbour(T value, int distance) {
  static T values[BLOCK];
  values[threadIdx.x] = value;
  __syncthreads();
  if (threadIdx.x % 32 + distance < 32) value = values[threadIdx.x + distance];
  __syncthreads();
  return value;
}

inline double float_to_double(float value) { return value; }
inline float double_to_float(double value) { return value; }
inline float half_to_float(unsigned short bits) { return *(_Float16*)&bits; }
inline unsigned short float_to_half(float value) { _Float16 half = value; return *(unsigned short*)&half; }

// What the launcher passes for an array: its first cell, the memory that it owns, and the size of a cell.
template <class T> struct Buffer {
  T* start;
  char *low, *high;
  long long item_size;

  char* checked(long long at, size_t bytes) const {
    alignas(64) static char nowhere[64];
    char* address = (char*)(start + at);
    if (address >= low && address + bytes <= high && (uintptr_t)address % (bytes < 16 ? bytes : 16) == 0 && item_size == sizeof(T)) return address;
    faults++;
    return nowhere;
  }

  T& operator[](long long at) const { return *(T*)checked(at, sizeof(T)); }
};

template <class T> void load_pack(T* cells, Buffer<const T> from, Index at, int count) { memcpy(cells, from.checked(at, count * sizeof(T)), count * sizeof(T)); }
template <class T> void store_pack(const T* cells, Buffer<T> to, Index at, int count) { memcpy(to.checked(at, count * sizeof(T)), cells, count * sizeof(T)); }
template <class T> void atomicAdd(T* to, T amount) { *to += amount; }
template <class T> void atomicMax(T* to, T value) { *to = *to > value ? *to : value; }

static void (*run_thread)();
static bool has_ended[BLOCK];

// Threads run last first, to expose any that rely on their order.
static void run_block(bool has_barriers) {
  static char stacks[BLOCK][1 << 14];
  for (threadIdx.x = BLOCK; threadIdx.x--;) {
    if (!has_barriers) {
      run_thread();
      continue;
    }
    ucontext_t& context = contexts[threadIdx.x];
    getcontext(&context);
    context.uc_stack = {stacks[threadIdx.x], 0, sizeof stacks[0]}, context.uc_link = &scheduler, has_ended[threadIdx.x] = false;
    makecontext(&context, [] { run_thread(), has_ended[threadIdx.x] = true; }, 0);
  }
  for (int left = has_barriers ? BLOCK : 0; left;) {
    for (threadIdx.x = BLOCK; threadIdx.x--;) swapcontext(&scheduler, &contexts[threadIdx.x]), left -= has_ended[threadIdx.x];
    if (left && left < BLOCK) return (void)faults++;  // some threads left the others at a barrier
  }
}

// Returns the number of faults, or −1 for the wrong arguments.
template <class... Parameters, size_t... I>
long long run(void (*kernel)(Parameters...), void** arguments, size_t* sizes, size_t count, unsigned blocks, bool has_barriers, std::index_sequence<I...>) {
  if (count != sizeof...(I) || ((sizes[I] != sizeof(Parameters)) || ...)) return -1;
  static void** given;
  static auto own = kernel;
  faults = 0, given = arguments, run_thread = [] { own(*(Parameters*)given[I]...); };
  for (blockIdx.x = blocks; blockIdx.x--;) run_block(has_barriers);
  return faults;
}

template <class... Parameters> auto indices_of(void (*)(Parameters...)) { return std::index_sequence_for<Parameters...>(); }

#define ENTRY(name) \
  extern "C" long long launch(void** arguments, size_t* sizes, size_t count, unsigned blocks, bool has_barriers) { \
    return run(name, arguments, sizes, count, blocks, has_barriers, indices_of(name)); \
  }
