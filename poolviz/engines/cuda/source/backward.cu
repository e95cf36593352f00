// Gradients of windows, and unpooling. Result is the type that gradients are computed in, and Upstream is dy's.

// From the framework's numbering to an index in the plane: −1 for none, or for one that is outside it.
__device__ inline long long argmax_of(const Job& job, const Place& p, const Window& window, Saved saved, Buffer<int> error_flag) {
  long long index = (long long)widen(saved), cells = job.axes[0].size * job.axes[1].size * job.axes[2].size;
  if (index == -1 || window.is_empty()) return -1;
  index -= p.n * job.batch_step + p.c * job.channel_step;
  if (job.counts_from_window) index += in_plane(job, window.spans[0].first, window.spans[1].first, window.spans[2].first);
  bool is_integer = widen(saved) == (long long)widen(saved);
  if (is_integer && index >= 0 && index % job.cell_step == 0 && index / job.cell_step < cells) return index / job.cell_step;
  flag_error(job, error_flag);
  return -1;
}

// Any plan: a thread for each output, which adds to the cells of its window.
KERNEL scatter(Job job, Buffer<const long long> tables, Buffer<const Source> x, Buffer<const Pooled> y, Buffer<const Upstream> dy,
               Buffer<const Saved> indices, Buffer<Result> dx, Buffer<int> error_flag) {
  EACH(i, job.threads) {
    Place p = output_place(i, job);
    Window window(job, tables, p);
    auto send = [&](Index d, Index h, Index w, double amount) {
      d = own_cell(job, 0, d + job.axes[0].shift), h = own_cell(job, 1, h + job.axes[1].shift), w = own_cell(job, 2, w + job.axes[2].shift);
      if (d >= 0 && h >= 0 && w >= 0) atomicAdd(&dx[offset(job.dx_strides, p.n, p.c, d, h, w)], (Result)amount);
    };
    double common = (double)widen(dy[offset(job.dy_strides, p)]);
    if (job.route == FIRST) {
      long long argmax = argmax_of(job, p, window, indices[offset(job.index_strides, p)], error_flag), width = job.axes[2].size;
      if (argmax >= 0) send(argmax / width / job.axes[1].size, argmax / width % job.axes[1].size, argmax % width, common);
      continue;
    }
    common *= job.scale / (job.divides ? window.divisor(job) : 1);
    double output = job.op == SUM || job.op == AVG ? 0 : (double)widen(y[i]);
    if (job.op == LP) {
      if (output == 0) continue;  // the root has no slope there, and frameworks say 0
      common /= raised(output, job.power - 1);
    } else if (job.op == MEAN || job.op == RATIO) {
      double total = power_sum(job, x, p, window, 1, false);
      if (job.op == MEAN && !(total > 0)) continue;
      common /= total;
    } else if (job.route == SHARED) {
      Index ties = 0;
      window.each(job, [&](Index d, Index h, Index w) { return ties += cell_at(job, x, p, d, h, w) == output, true; });
      common /= ties;
    }
    if (job.axes[1].shift + job.axes[2].shift && output <= 0) flag_error(job, error_flag);
    window.each(job, [&](Index d, Index h, Index w) {
      if (job.op == SUM || job.op == AVG) return send(d, h, w, common), true;
      double cell = (double)cell_at(job, x, p, d, h, w), sign = cell > 0 ? 1 : cell < 0 ? -1 : cell;
      if (job.op == LP) send(d, h, w, common * (job.absolute ? sign * raised(fabs(cell), job.power - 1) : raised(cell, job.power - 1)));
      else if (job.op != MAX) send(d, h, w, common * (2 * cell - output));
      else if (job.route == ALL_CLOSE ? fabs(cell - output) < 1e-5 : cell >= output) return send(d, h, w, common), job.route != FIRST_AT_LEAST;
      return true;
    });
  }
}

// Regular windows, for a sum, an average or an argmax: a thread for each input cell, so no atomics and no clearing.
KERNEL gather(Job job, Buffer<const long long> tables, Buffer<const Upstream> dy, Buffer<const Saved> indices, Buffer<Result> dx) {
  EACH(i, job.threads) {
    Place cell = place_of(i, job, job.channels, job.axes[0].size, job.axes[1].size, job.axes[2].size), p = cell;
    Index low[3], high[3], own = in_plane(job, cell.at[0], cell.at[1], cell.at[2]);
    for (int axis = 0; axis < 3; axis++) {
      const AxisTable& table = job.axes[axis];
      Index from_start = cell.at[axis] - (Index)table.start, stride = (Index)table.stride, past = from_start - (Index)table.taps;
      low[axis] = past < 0 ? 0 : past / stride + 1;
      high[axis] = from_start < 0 ? 0 : from_start / stride < table.count ? from_start / stride + 1 : (Index)table.count;
    }
    Result total = 0;
    for (p.at[0] = low[0]; p.at[0] < high[0]; p.at[0]++)
      for (p.at[1] = low[1]; p.at[1] < high[1]; p.at[1]++)
        for (p.at[2] = low[2]; p.at[2] < high[2]; p.at[2]++) {
          if (job.route != FIRST) total += (Result)widen(dy[offset(job.dy_strides, p)]) / (Result)Window(job, tables, p).divisor(job);
          else if (widen(indices[offset(job.index_strides, p)]) == own) total += (Result)widen(dy[offset(job.dy_strides, p)]);
        }
    dx[i] = total;
  }
}

// Unpooling. Of values with one index the last stays, so each cell first finds out which that is.
KERNEL unpool(Job job, Buffer<const long long> tables, Buffer<const Source> y, Buffer<const Saved> indices,
              Buffer<unsigned long long> owners, Buffer<Source> x, Buffer<int> error_flag) {
  EACH(i, job.threads) {
    Place p = output_place(i, job);
    long long argmax = argmax_of(job, p, Window(job, tables, p), indices[offset(job.index_strides, p)], error_flag), width = job.axes[2].size;
    if (argmax < 0) continue;
    Index at = offset(job.dx_strides, p.n, p.c, argmax / width / job.axes[1].size, argmax / width % job.axes[1].size, argmax % width);
    if (!job.parts) atomicMax(&owners[at], (unsigned long long)i + 1);
    else if (owners[at] == (unsigned long long)i + 1) x[at] = y[offset(job.x_strides, p)];
  }
}

KERNEL to_half(Job job, Buffer<const Result> wide, Buffer<Half> halves) {
  EACH(i, job.threads) halves[i] = narrow((float)wide[i]);
}
