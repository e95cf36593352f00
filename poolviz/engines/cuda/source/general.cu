// Any plan: a thread for each output.

KERNEL general(Job job, Buffer<const long long> tables, Buffer<const Source> x, Buffer<Result> y, Buffer<long long> indices,
               Buffer<int> error_flag) {
  EACH(i, job.threads) pool_window(job, tables, x, i, y, indices, error_flag);
}
