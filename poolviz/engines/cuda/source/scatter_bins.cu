// The gradient of boxes: a thread for each bin of each channel, which adds to the bin's cells.

KERNEL scatter_bins(JOB, Tables tables, Buffer<const Upstream> dy, Buffer<const Saved> indices, Buffer<Total> dx, Buffer<int> error_flag,
                    Buffer<const float> weights) {
  if (thread_number() >= job.threads) return;
  Place p = place_of((Index)thread_number(), job);
  Bin bin(job, tables, p);
  Total share = as<Total>(dy[offset(job.y_strides, p)]);
  Index plane = bin.plane(job, job.dx_strides, p.c), width = (Index)job.axes[2].size;
  auto send = [&](Index i, Index j, Total amount) { atomicAdd(&dx[plane + offset(job.dx_strides, 0, 0, 0, bin.top + i, bin.left + j)], amount); };
  if (IS_MAX) {
    long long argmax = (long long)widen(indices[offset(job.index_strides, p)]);
    Index i = (Index)argmax / width - bin.top, j = (Index)argmax % width - bin.left;
    if (argmax < -1 || argmax >= job.axes[1].size * width) flag_error(job, error_flag);
    else if (argmax >= 0 && is_below(i, bin.height) && is_below(j, bin.width)) send(i, j, share);
    return;
  }
  share = over(share, bin.divisor);
  for (Index i = 0; i < bin.height; i++)
    for (Index j = 0; j < bin.width; j++) send(i, j, times(bin.weight(weights, i, j), share));
}
