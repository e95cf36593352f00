// Raises the flag if any cell is NaN or infinite.

KERNEL find_special(JOB, Tables tables, Buffer<const Source> x, Buffer<int> error_flag) {
  if (thread_number() < job.threads && !is_finite(widen(x[offset(job.x_strides, place_of((Index)thread_number(), job))]))) error_flag[0] = 1;
}
