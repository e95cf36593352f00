// One bin of a box. `tables` starts with each box's batch item.
// The tables are clipped to the map, so nothing can read out of range.

struct Bin {
  Index item, top, height, left, width, row_weights, column_weights, within_group;
  Total divisor;

  __device__ Bin(const Job& job, Tables tables, const Place& p) {
    const AxisTable &rows = job.axes[1], &columns = job.axes[2];
    Index row = p.n * (Index)rows.count + p.at[1], column = p.n * (Index)columns.count + p.at[2];
    Index of_row = (Index)rows.edges + 3 * row, of_column = (Index)columns.edges + 3 * column;
    item = tables[p.n], within_group = p.at[1] * (Index)columns.count + p.at[2];
    top = tables[of_row], height = tables[of_row + 1], left = tables[of_column], width = tables[of_column + 1];
    divisor = times((Total)tables[of_row + 2], (Total)tables[of_column + 2]);
    row_weights = (Index)rows.start + row * (Index)rows.taps, column_weights = (Index)columns.start + column * (Index)columns.taps;
  }

  // Where the plane that feeds this bin of an output channel starts.
  __device__ Index plane(const Job& job, const long long* strides, Index channel) const {
    return offset(strides, item, OP == PSROI ? channel * (Index)(job.axes[1].count * job.axes[2].count) + within_group : channel, 0, 0, 0);
  }

  __device__ Total weight(Buffer<const float> weights, Index i, Index j) const {
    return OP == ROI_ALIGN ? as<Total>(times(weights[row_weights + i], weights[column_weights + j])) : 1;
  }
};
