// The gradient of a sum, an average or an argmax. A thread has DOWN input cells of a column, and visits the windows
// over them, so nothing is cleared first or added atomically. Upstream is dy's type, and Saved the indices'.

struct Range { Index low, high; };

// The windows over the cells from `first` to `last`.
__device__ inline Range windows_over(const Job& job, int axis, Index first, Index last) {
  if (axis < 3 - RANK) return {0, 1};
  const AxisTable& table = job.axes[axis];
  Index low = first * (Index)table.slope + (Index)table.low_offset, high = last * (Index)table.slope + (Index)table.high_offset;
  high = high < 0 ? 0 : quotient(high, table.spacing) + 1;
  return {low < 0 ? 0 : quotient(low, table.spacing), high < (Index)table.count ? high : (Index)table.count};
}

KERNEL gather(JOB, Tables tables, Buffer<const Upstream> dy, Buffer<const Saved> indices, Buffer<Result> dx) {
  if (thread_number() >= job.threads) return;
  Place cell = place_of((Index)thread_number(), job), p = cell;
  cell.at[1] *= DOWN;
  Range slices = windows_over(job, 0, cell.at[0], cell.at[0]), rows = windows_over(job, 1, cell.at[1], cell.at[1] + DOWN - 1);
  Range columns = windows_over(job, 2, cell.at[2], cell.at[2]);
  Index own = in_plane(job, cell.at[0], cell.at[1], cell.at[2]);
  Total totals[DOWN];
#pragma unroll
  for (int i = 0; i < DOWN; i++) totals[i] = 0;
#pragma unroll 1
  for (p.at[0] = slices.low; p.at[0] < slices.high; p.at[0]++)
#pragma unroll 1
    for (p.at[2] = columns.low; p.at[2] < columns.high; p.at[2]++) {
      Total count = times((Total)span_of(job, tables, 0, p.at[0]).divisor, (Total)span_of(job, tables, 2, p.at[2]).divisor);
#pragma unroll 1
      for (Index row = rows.low; row < rows.high; row += BATCH) {
        Total shares[BATCH];  // a batch's loads are in flight together
        Index argmaxes[BATCH];
#pragma unroll
        for (int k = 0; k < BATCH; k++) {
          p.at[1] = row + k < rows.high ? row + k : row;
          shares[k] = as<Total>(dy[offset(job.y_strides, p)]);
          long long argmax = IS_MAX ? (long long)widen(indices[offset(job.index_strides, p)]) : 0;
          argmaxes[k] = argmax == (Index)argmax ? (Index)argmax : -1;
        }
#pragma unroll
        for (int k = 0; k < BATCH; k++) {
          if (row + k >= rows.high) break;
          Span span = span_of(job, tables, 1, row + k);
          Total share = IS_MAX ? shares[k] : over(shares[k], DIVIDES ? times(count, (Total)span.divisor) : from_bits<Total>(job.fixed_divisor));
#pragma unroll
          for (int i = 0; i < DOWN; i++) {
            bool is_sent = IS_MAX ? argmaxes[k] == own + i * (Index)job.axes[2].size : is_below(cell.at[1] - span.first + i, span.taps);
            if (is_sent) totals[i] = plus(totals[i], share);
          }
        }
      }
    }
#pragma unroll
  for (int i = 0; i < DOWN; i++, cell.at[1]++) {
    if (cell.at[1] < (Index)job.axes[1].size) dx[offset(job.dx_strides, cell)] = as<Result>(totals[i]);
  }
}
