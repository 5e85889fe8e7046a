package wick;

/** How a module runs; see wick_options. For each number, 0 means the default. */
public final class Options {
  /** In the order of wick_precision. */
  public enum Precision { FLOAT32, BFLOAT16, FLOAT16 }

  int threads;
  boolean reference;
  long instructionLimit;
  long memoryLimit;
  long seed;
  int precision;

  /** By default, one for each performance core. */
  public Options threads(int threads) {
    this.threads = threads;
    return this;
  }

  /** Runs the file as written, on the plain loops. */
  public Options reference(boolean reference) {
    this.reference = reference;
    return this;
  }

  /** The most instructions in one call. */
  public Options instructionLimit(long instructions) {
    instructionLimit = checked(instructions);
    return this;
  }

  /** The most memory that the methods may plan. */
  public Options memoryLimit(long bytes) {
    memoryLimit = checked(bytes);
    return this;
  }

  /** Where each method's random numbers start, at first and after a reset. */
  public Options seed(long seed) {
    this.seed = seed;
    return this;
  }

  /** The narrowest numbers that float32 layers may multiply, if the processor has instructions for them. */
  public Options precision(Precision precision) {
    this.precision = precision.ordinal();
    return this;
  }

  /** The fields of wick_options, in their order. */
  long[] packed() {
    return new long[] {threads, reference ? 1 : 0, instructionLimit, memoryLimit, seed, precision};
  }

  private static long checked(long limit) {
    if (limit < 0) throw new IllegalArgumentException("a limit may not be negative, but is " + limit);
    return limit;
  }
}
