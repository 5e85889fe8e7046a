package wick;

import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;

/** The functions of libwick_jni.so. They trust their handles, and take each direct buffer whole. */
final class Native {
  static final int INPUT_DESCRIPTIONS = 0;
  static final int OUTPUT_DESCRIPTIONS = 1;
  static final int OUTPUTS = 2;

  static {
    System.loadLibrary("wick_jni");
  }

  private Native() {}

  /** The C string for a path, a name or a message. */
  static byte[] encode(String text) {
    if (text.indexOf('\0') >= 0) throw new IllegalArgumentException("a name or a text may not contain NUL");
    return text.getBytes(StandardCharsets.UTF_8);
  }

  static String decode(byte[] text) {
    return new String(text, StandardCharsets.UTF_8);
  }

  static native byte[] version();

  /** The program comes first, then its data files. {@code ranges} has a descriptor, an offset and a size for each. */
  static native long loadProgram(byte[][] paths, ByteBuffer[] buffers, long[] ranges);

  static native void freeProgram(long program);

  /** Null past the last method. */
  static native byte[] methodName(long program, int index);

  static native boolean isMetadata(long program, int index);

  static native long createInstance(
      long program, int threads, boolean reference, long instructionLimit, long memoryLimit, long seed,
      int precision);

  static native void freeInstance(long instance);

  static native long method(long instance, byte[] name);

  static native void reset(long instance);

  /** Gives the size of the state, and writes it unless {@code state} is null. */
  static native long saveState(long instance, ByteBuffer state);

  static native void restoreState(long instance, ByteBuffer state);

  static native int count(long method, int list);

  static native byte[] name(long method, int list, int index);

  /** The kind, the dtype, whether the sizes are dynamic, and the sizes. */
  static native long[] describe(long method, int list, int index);

  /**
   * {@code layouts} has a kind, a dtype, a rank and the sizes for each input. A call by position has no {@code names},
   * and only one in place has {@code outputs}.
   */
  static native void run(long method, byte[][] names, long[] layouts, ByteBuffer[] buffers, ByteBuffer[] outputs);

  /** Null unless the method keeps that input row-major. */
  static native ByteBuffer inputPlace(long method, int index, long size);

  static native void copyOutput(long method, int index, ByteBuffer buffer);

  static native void cancel(long method);
}
