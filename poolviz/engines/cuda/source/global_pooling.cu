// A global pool of contiguous planes, in two launches. First, `parts` neighbouring threads walk each plane together.

KERNEL global_parts(Job job, Buffer<const Source> x, Buffer<Total> totals, Buffer<Cell> values, Buffer<long long> argmaxes) {
  Index cells = (Index)(job.axes[0].size * job.axes[1].size * job.axes[2].size), parts = (Index)job.parts;
  EACH(i, job.threads) {
    Index origin = i / parts * cells;
    Best best(job);
    Total total = 0;
#pragma unroll 4
    for (Index at = i % parts; at < cells; at += parts) {
      Cell cell = widen(x[origin + at]);
      if (job.op == MAX) best.meet(job, cell, at);
      else total += cell;
    }
    if (job.op == MAX) values[i] = best.value, argmaxes[i] = best.argmax;
    else totals[i] = total;
  }
}

KERNEL global_planes(Job job, Buffer<const long long> tables, Buffer<const Total> totals, Buffer<const Cell> values,
                    Buffer<const long long> argmaxes, Buffer<Result> y, Buffer<long long> indices, Buffer<int> error_flag) {
  EACH(i, job.threads) {
    Place p = output_place(i, job);
    Best best(job);
    Total total = 0;
    for (long long part = i * job.parts; part < (i + 1) * job.parts; part++) {
      if (job.op != MAX) {
        total += totals[part];
      } else if (Index argmax = (Index)argmaxes[part]; argmax >= 0) {
        // Parts are interleaved, so the order of the cells has to be read from their indices.
        Cell value = values[part];
        bool is_later_nan = value != value && (best.value == best.value || argmax > best.argmax);
        if (best.argmax < 0 || value > best.value || is_later_nan || (value == best.value && argmax < best.argmax)) {
          best.value = value, best.argmax = argmax;
        }
      }
    }
    if (job.op == MAX) finish_max(job, p, best, 0, i, y, indices, error_flag);
    else finish_sum(job, total, Window(job, tables, p).divisor(job), i, y, error_flag);
  }
}
